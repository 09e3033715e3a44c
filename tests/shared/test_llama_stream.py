"""A stream recorded from llama.cpp."""

import json

from driver import data_of, tool_results
from scripted_model import Reply


def test_the_recorded_stream_runs_its_tool_call(harness, model, shared):
    (harness.cwd / "marker").touch()
    model.script(Reply(body=(shared / "fixtures/model/llama-cpp.sse").read_text()))
    events = harness.events("List the files")
    (call,) = data_of(events, "tool/call")
    assert (call["name"], json.loads(call["arguments"])) == ("bash", {"command": "ls"})
    assert call["callId"] == "dTXGJb4puj3K1IR5L1ppGLWEKjoMCwon"
    assert tool_results(events)[0].text == "marker\n"
    assert data_of(events, "assistant/message")[0]["usage"]["inputTokens"] == 161
