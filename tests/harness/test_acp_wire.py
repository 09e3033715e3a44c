"""What an ACP client library would never send or do. tests/acp has the rest."""

import json
import signal

import pytest
from driver import DEADLINE, alive, data_of, eventually
from scripted_model import bash, fail, say


class Wire:
    def __init__(self, harness):
        self.process = harness.start("acp", encoding=None)
        self.send("initialize", protocolVersion=1)
        assert self.answer()["result"]["protocolVersion"] == 1
        self.send("session/new", cwd=str(harness.cwd), mcpServers=[])
        self.session = self.answer()["result"]["sessionId"]
        self.updates = []

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, method, **params):
        frame = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
        self.write(json.dumps(frame).encode() + b"\r\n\n")

    def prompt(self):
        self.send("session/prompt", sessionId=self.session, prompt=[{"type": "text", "text": "go"}])

    def answer(self):
        while "id" not in (frame := json.loads(self.process.stdout.readline())):
            self.updates.append(frame["params"]["update"])
        return frame


def test_bad_lines_get_errors_and_the_runtime_lives(harness):
    wire = Wire(harness)
    for line, code in [
        (b'{"broken', -32700),
        (b"\xff\xfe", -32700),
        (b"[" * 100_000, -32700),
        (b"42", -32600),
        (b"x" * (65 << 20), -32600),
    ]:
        wire.write(line + b"\n")
        answer = wire.answer()
        assert (answer["id"], answer["error"]["code"]) == (None, code)
    wire.prompt()
    assert wire.answer()["result"] == {"stopReason": "end_turn"}


@pytest.mark.parametrize("how", ["eof", "closed stdout", "sigterm"])
def test_leaving_closes_the_turn_and_stops_the_command(harness, model, how):
    model.script(bash("echo $$ > pid; exec sleep 600"))
    wire = Wire(harness)
    wire.prompt()
    pid = harness.pid_in("pid")
    if how == "sigterm":
        wire.process.send_signal(signal.SIGTERM)
    else:
        (wire.process.stdin if how == "eof" else wire.process.stdout).close()
    assert wire.process.wait(DEADLINE) == 0
    assert not alive(pid) and wire.process.stderr.read() == b""
    assert data_of(harness.log(wire.session), "turn/end")[0]["reason"]["kind"] == "aborted"
    if how != "closed stdout":
        assert wire.answer()["result"] == {"stopReason": "cancelled"}


def test_an_editor_that_stops_reading_makes_the_agent_wait(harness, model):
    pieces = [f"{number:0100}" for number in range(30_000)]
    model.script(say(pieces))
    wire = Wire(harness)
    wire.prompt()
    eventually(lambda: model.requests)
    sizes = []

    def has_stalled():
        sizes.append(harness.log_path(wire.session).stat().st_size)
        return len(sizes) > 50 and sizes[-50] == sizes[-1]

    eventually(has_stalled)
    assert data_of(harness.log(wire.session), "turn/end") == []
    assert wire.answer()["result"] == {"stopReason": "end_turn"}
    chunks = [u for u in wire.updates if u["sessionUpdate"] == "agent_message_chunk"]
    assert [chunk["content"]["text"] for chunk in chunks] == pieces


def test_loading_a_session_whose_folder_is_gone_moves_it_to_the_editors(harness, model):
    (old := harness.outside / "shop").mkdir()
    harness.run("--session", "s", "hello", cwd=old)
    new, wire = old.rename(harness.outside / "store"), Wire(harness)
    wire.send("session/load", sessionId="s", cwd=str(new), mcpServers=[])
    assert "result" in wire.answer()
    model.script(bash("touch made"))
    wire.session = "s"
    wire.prompt()
    assert wire.answer()["result"]["stopReason"] == "end_turn"
    assert (new / "made").exists() and not old.exists()


def test_a_wait_to_retry_is_shown_as_a_thought(harness, model):
    model.script(fail(429, headers={"Retry-After": "0.1"}))
    wire = Wire(harness)
    wire.prompt()
    assert wire.answer()["result"]["stopReason"] == "end_turn"
    thoughts = [it for it in wire.updates if it["sessionUpdate"] == "agent_thought_chunk"]
    assert [it["content"]["text"] for it in thoughts] == ["[RATE_LIMIT: trying again in 0.1 s]\n"]
