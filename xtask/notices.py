"""Prints the licences of the crates and the grammars that are built into the executables."""

import io
import json
import re
import subprocess
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

NOTICE_FILE = re.compile(
    r"(licen[cs]e|copying|copyright|notice)(?!.*\.(rs|py|spdx)$)", re.IGNORECASE
)
RULE = "\n" + "=" * 100 + "\n"


def cargo(command: str) -> str:
    return subprocess.check_output(["cargo", *command.split(), "--locked"], text=True)


def grammar_notices(two_face: Path) -> Iterator[tuple[str, str]]:
    """What `two_face::acknowledgement::listing()` gives, without compiling a program to call it.

    The file is compressed bincode, which starts with a list of (kind, text, path).
    """
    packed = (two_face / "generated/acknowledgements_full.bin").read_bytes()
    data = io.BytesIO(zlib.decompress(packed))

    def number(size: int) -> int:
        return int.from_bytes(data.read(size), "little")

    for _ in range(number(8)):
        number(4)
        text, path = (data.read(number(8)).decode() for _ in range(2))
        if not path.startswith("syntaxes/"):
            raise ValueError("two-face has changed the format of its acknowledgements")
        yield f"two-face: {path}", text


def main() -> None:
    tree = cargo("tree --package typert-harness --edges normal,no-proc-macro --prefix none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    packages = json.loads(cargo("metadata --format-version 1 --filter-platform host-tuple"))
    crates, owners = [], defaultdict(list)
    for package in packages["packages"]:
        name, version = package["name"], package["version"]
        if not package["source"] or (name, f"v{version}") not in linked:
            continue
        crates.append(f"{name} {version} ({package['license']}) https://crates.io/crates/{name}")
        folder = Path(package["manifest_path"]).parent
        # Folders further down hold the C libraries that a crate brings, such as Oniguruma.
        for file in sorted(folder.rglob("*")):
            if NOTICE_FILE.match(file.name) and file.is_file():
                text = file.read_text("utf-8", "replace")
                owners[text.strip()].append(f"{name}: {file.relative_to(folder)}")
        for path, text in grammar_notices(folder) if name == "two-face" else ():
            owners[text.strip()].append(path)

    parts = ["The executables include these crates. Their licence files follow.\n", *crates]
    parts += ["\n".join([RULE, *paths, "", text]) for text, paths in owners.items()]
    sys.stdout.buffer.write("\n".join(parts).encode() + b"\n")


if __name__ == "__main__":
    main()
