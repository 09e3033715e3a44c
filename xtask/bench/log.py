"""How the cost of reopening a session, and of streaming into one, grows with its log."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from _common import binary

sys.path.insert(0, "tests/harness")
from scripted_model import ScriptedModel, say  # noqa: E402

BINARY = Path(os.environ.get("HARNESS_BIN", binary("harness"))).resolve()
ROUNDS = 7
CHUNKS = 10_000
REOPEN_TARGET = 12


class Bench:
    def __init__(self, root: Path, model: ScriptedModel) -> None:
        self.root, self.model = root, model
        self.sessions = root / "sessions"
        self.env = {
            "PATH": os.environ["PATH"],
            "DSH_HOME": str(root),
            "DEEPSEEK_BASE_URL": model.url,
            "DEEPSEEK_API_KEY": "none",
        }

    def run(self, *args: str) -> bytes:
        return subprocess.check_output([BINARY, *args], input=b"", cwd=self.root, env=self.env)

    def grow(self, session: str, events: int) -> None:
        """Writes a log of `events` events, by repeating one real turn of 50."""
        self.model.script(say([f"word{n} " for n in range(38)]), say([f"w{n} " for n in range(38)]))
        for _ in range(2):
            self.run("run", "--session", session, "a prompt of about the usual length, " * 3)
        lines = self.run("sessions", "show", "--json", session).splitlines()
        log = [json.loads(line) for line in lines]
        start = max(event["seq"] for event in log if event["type"] == "session/end-seed") + 1
        turn = log[start:]
        while len(log) < events:
            shift, number = len(log) - start, log[-1]["data"]["turn"] + 1
            for event in json.loads(json.dumps(turn)):
                event["seq"] += shift
                if "turn" in event["data"]:
                    event["data"]["turn"] = number
                if "sourceEventSeqs" in event:
                    event["sourceEventSeqs"] = [seq + shift for seq in event["sourceEventSeqs"]]
                log.append(event)
        (path,) = self.sessions.glob(f"*/{session}/session.jsonl.zstd")
        header = {"type": "session", "version": 0, "id": session, "createdAt": 0}
        rows = [header | {"cwd": str(self.root)}, *log]
        path.with_suffix("").write_text("".join(json.dumps(row) + "\n" for row in rows))
        path.unlink()

    def reopen(self, session: str) -> float:
        """From a prompt to its acknowledgement, in a process that has started already."""
        with self.serve(session) as runtime:
            began = time.perf_counter()
            runtime.prompt()
            return time.perf_counter() - began

    def stream(self, session: str) -> float:
        """From the first streamed chunk to the last."""
        self.model.script(say(["word "] * CHUNKS))
        with self.serve(session) as runtime:
            runtime.prompt()
            runtime.until(b'"text-delta"')
            began = time.perf_counter()
            runtime.until(b'"block-end"')
            return time.perf_counter() - began

    def serve(self, session: str) -> "Runtime":
        for copy in self.sessions.glob("*/copy"):
            shutil.rmtree(copy)
        self.run("sessions", "fork", session, "copy")
        return Runtime(self.root, self.env)


class Runtime:
    """A JSON-RPC runtime, for prompts to the session `copy`."""

    def __init__(self, cwd: Path, env: dict[str, str]) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([BINARY, "jsonrpc"], env=env, stdin=pipe, stdout=pipe)
        self.call("initialize", cwd=str(cwd), provider="deepseek-official", model="m")

    def __enter__(self) -> "Runtime":
        return self

    def __exit__(self, *_: object) -> None:
        self.until(b'"status":"idle"')
        self.process.communicate()

    def prompt(self) -> None:
        blocks = [{"type": "text", "text": "go on"}]
        self.send("session/prompt", sessionId="copy", contentBlocks=blocks)
        self.until(b'"agent/inbox/spliced"')

    def call(self, method: str, **params: object) -> None:
        self.send(method, **params)
        self.until(b'"result"')

    def send(self, method: str, **params: object) -> None:
        assert self.process.stdin
        frame = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        self.process.stdin.write(json.dumps(frame).encode() + b"\n")
        self.process.stdin.flush()

    def until(self, mark: bytes) -> None:
        assert self.process.stdout
        if not any(mark in line for line in self.process.stdout):
            raise SystemExit(f"the runtime ended before {mark.decode()}")


def compare(measure: Callable[[str], float]) -> tuple[str, float]:
    rounds = [(measure("short"), measure("long")) for _ in range(ROUNDS)]
    short, long = (median(times) * 1000 for times in zip(*rounds, strict=True))
    return f"{short:.1f} ms | {long:.1f} ms | {long / short:.2f}", long / short


def main() -> None:
    with ScriptedModel() as model, tempfile.TemporaryDirectory() as root:
        bench = Bench(Path(root), model)
        bench.grow("short", 10_000)
        bench.grow("long", 100_000)
        (reopening, growth), (streaming, _) = compare(bench.reopen), compare(bench.stream)
    met = "met" if growth <= REOPEN_TARGET else "missed"
    print("| Measure | 10,000 events | 100,000 events | Ratio | Target |\n|---|---|---|---|---|")
    print(f"| Reopen, until a prompt is on disk | {reopening} | at most {REOPEN_TARGET}: {met} |")
    print(f"| Stream {CHUNKS:,} chunks into the session | {streaming} | none; 1 is ideal |")


if __name__ == "__main__":
    main()
