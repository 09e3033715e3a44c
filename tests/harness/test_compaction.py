"""Histories that outgrow the model's window."""

import itertools

import pytest
from driver import data_of
from scripted_model import bash, fail, say
from stored_logs import sound_events

WINDOW = 12_000
OVERFLOW = fail(400, f"This model's maximum context length is {WINDOW} tokens")
LONG = "word " * 200


def wants_summary(request):
    return "about to be removed" in request.messages[-1]["content"]


def test_a_long_task_stays_inside_the_window_and_resumes_from_its_summary(harness, model):
    (harness.cwd / "AGENTS.md").write_text("The code word is plover.")
    steps = itertools.count()

    def answer(request):
        if wants_summary(request):
            return say("Notes so far.")
        return bash("printf 'word %.0s' {1..800}") if next(steps) < 24 else say("Done.")

    model.otherwise = answer
    args = ["--session", "s", "--context-window", WINDOW]
    assert harness.run(*args, "a long task").stdout == "Done.\n"
    assert harness.run(*args, "and now?").stdout == "Done.\n"

    for request in model.requests:
        assert request.tokens + request.body["max_tokens"] <= WINDOW
        assert wants_summary(request) or "plover" in str(request.messages)
        assert request.tools == model.requests[0].tools
    before, resumed = model.requests[-2:]
    assert before.texts("user")[0] == "<compacted-summary>\nNotes so far.\n</compacted-summary>"
    assert before.tool_results and resumed.messages[: len(before.messages)] == before.messages
    events = sound_events(harness, "s")
    assert len(data_of(events, "tool/result")) == 24
    assert len(data_of(events, "compaction/summary")) >= 2


def test_an_overflow_is_compacted_and_retried_in_the_same_step(harness, model):
    harness.run("--session", "s", LONG)
    model.script(OVERFLOW, say("Notes."), say("It fits."))
    events = harness.events("--session", "s", "next")
    assert data_of(events, "turn/end")[0]["reason"] == {"kind": "completed"}
    assert len(data_of(events, "step/start")) == 1
    assert model.requests[-1].prompts == ["next"]


@pytest.mark.parametrize(
    ("replies", "summaries"),
    [
        ([say("Notes."), OVERFLOW], 1),
        ([say("Not", finish="length")], 0),
        ([say(LONG * 5)], 0),
        ([bash("true")], 0),
        ([fail(401)], 0),
    ],
    ids=["overflows again", "cut off", "no shorter", "no text", "refused"],
)
def test_an_overflow_that_compaction_does_not_cure_ends_the_turn(
    harness, model, replies, summaries
):
    harness.run("--session", "s", LONG)
    model.script(OVERFLOW, *replies)
    events = harness.events("--session", "s", "next")
    assert data_of(events, "turn/end")[0]["reason"]["error"]["code"] == "CONTEXT_WINDOW_EXCEEDED"
    assert len(data_of(events, "compaction/summary")) == summaries
    assert len(model.requests) == 2 + len(replies)


def test_a_failed_summary_is_a_warning_and_the_turn_goes_on(harness, model):
    args = ["--session", "s", "--context-window", WINDOW]
    model.script(say(LONG * 10, usage={"prompt_tokens": 8000, "completion_tokens": 2500}))
    harness.run(*args, "first")
    model.script(fail(500))
    done = harness.run(*args, "second")
    assert done.stdout == "You said: second\n" and "was not compacted" in done.stderr
    assert model.requests[-1].prompts == ["first", "second"]
