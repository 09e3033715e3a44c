"""The size of a client with one method, and how generation and `tsc` grow with the contract."""

import gzip
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from _common import QUICK, ROOT, binary, build_peers, print_table, verdict

ROUNDS = 1 if QUICK else 7
TOOLS = ROOT / "node_modules/.bin"
APP = 'import { createClient } from "./index.js"; createClient({ url: "" }).greeter.greet("you");'


def generate(methods: int, folder: str) -> float:
    return float(subprocess.check_output([binary("large-contract"), str(methods), folder]))


def gzipped_client() -> int:
    with tempfile.TemporaryDirectory() as folder:
        generate(1, folder)
        Path(folder, "app.ts").write_text(APP)
        bundle = [str(TOOLS / "esbuild"), "app.ts", "--bundle", "--minify", "--format=esm"]
        return len(gzip.compress(subprocess.check_output(bundle, cwd=folder)))


def seconds(methods: int) -> tuple[float, float]:
    """To generate a client in an empty folder, and for `tsc` to check it."""
    with tempfile.TemporaryDirectory() as folder:
        generating, began = generate(methods, folder), time.perf_counter()
        check = [str(TOOLS / "tsc"), "index.ts", "--noEmit", "--strict", "--target", "es2022"]
        subprocess.run(check, cwd=folder, check=True)
        return generating, time.perf_counter() - began


def main() -> None:
    build_peers("large-contract")
    size = gzipped_client()
    head = ["Measure", "Bytes", "Target, 4,096"]
    print_table("Client size", head, [["minified and gzipped", f"{size:,}", verdict(size <= 4096)]])

    rounds = [(seconds(50), seconds(500)) for _ in range(ROUNDS)]
    rows = []
    for at, name in enumerate(["generation", "`tsc`"]):
        small, large = (median(pair[side][at] for pair in rounds) * 1000 for side in (0, 1))
        ratio = large / small
        rows.append(
            [name, f"{small:.0f} ms", f"{large:.0f} ms", f"{ratio:.1f}×", verdict(ratio <= 12)]
        )
    head = ["Step", "50 methods", "500 methods", "Ratio", "Target, 12×"]
    print_table("Growth with the contract", head, rows)


if __name__ == "__main__":
    main()
