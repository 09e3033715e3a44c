"""The Python SDK, from its source. tests/dist has its wheel."""

import gc
import os
import pickle
import weakref

import psutil
import pytest
from driver import BINARY, DEADLINE, alive, eventually
from scripted_model import bash, fail, say
from typert_harness import Harness, HarnessTimeout, RpcError, RuntimeExited

SLEEP = "echo $$ > pid; exec sleep 600"


@pytest.fixture
def start(harness, monkeypatch):
    monkeypatch.setattr(os, "environ", harness.env)
    return lambda **options: Harness(executable=BINARY, cwd=harness.cwd, **options)


def runtimes():
    children = psutil.Process().children()
    return [child for child in children if alive(child.pid) and "jsonrpc" in child.cmdline()]


def test_a_session_keeps_its_history_across_runtimes(start, model):
    model.script(bash("echo $((6 * 7))"))
    with start(model="mine", max_tokens=99) as sdk:
        result = sdk.session("s").run("one")
    assert (result.text.strip(), result.finish_reason, result.error) == ("42", "completed", None)
    assert (result.events[0].type, result.events[-1].type) == ("turn/start", "turn/end")
    assert (model.requests[0].body["model"], model.requests[0].body["max_tokens"]) == ("mine", 99)
    with start() as sdk:
        assert sdk.session("s").fork("copy").run("two").text == "You said: two"
        assert {each.id: each.parent_id for each in sdk.sessions()} == {"s": None, "copy": "s"}
    assert model.requests[-1].prompts == ["one", "two"] and not runtimes()


def test_events_stream_and_cancel_ends_the_turn(start, model):
    model.script(say(["one ", "two"], ending="hang"))
    with start() as sdk:
        session = sdk.session()
        turn, dropped = session.stream("talk"), session.stream("dropped")
        for event in turn:
            if event.text == "two":
                session.cancel()
        assert (turn.result().text, turn.result().finish_reason) == ("one two", "aborted")
        assert (dropped.result().events, dropped.result().finish_reason) == ([], "aborted")


def test_queued_turns_each_get_their_own_result(start):
    with start() as sdk:
        session = sdk.session()
        turns = [session.stream(str(number)) for number in range(5)]
        assert [turn.result().text for turn in turns[::-1]] == [f"You said: {n}" for n in "43210"]


def test_steering_reaches_the_next_step(start, harness, model):
    model.script(bash("echo $$ > pid; until [ -e go ]; do sleep 0.02; done"))
    with start() as sdk:
        turn = sdk.session("s").stream("start")
        harness.pid_in("pid")
        sdk.session("s").steer("turn left")
        (harness.cwd / "go").touch()
        assert turn.result().text == "You said: turn left"


def test_a_timeout_cancels_the_turn_and_the_session_goes_on(start, model):
    model.otherwise = lambda it: say("Back.", ending="done" if "again" in it.prompts else "hang")
    with start() as sdk:
        session = sdk.session()
        with pytest.raises(HarnessTimeout):
            session.run("wait", timeout=0.2)
        assert session.run("again", timeout=DEADLINE).finish_reason == "completed"


def test_leaving_a_turn_stops_its_command(start, harness, model):
    model.script(bash(SLEEP))
    with start() as sdk:
        with sdk.session().stream("wait"):
            pid = harness.pid_in("pid")
        eventually(lambda: not alive(pid))


def test_a_model_error_is_a_result_and_a_refusal_an_exception(start, model):
    model.script(fail(401))
    with start() as sdk:
        result = sdk.run("hello")
        assert (result.finish_reason, result.error.code) == ("error", "AUTH")
        with pytest.raises(RpcError, match="the prompt is empty") as refused:
            sdk.run("")
        assert pickle.loads(pickle.dumps(refused.value)).code == -32602
        with pytest.raises(RpcError, match="64 MiB"):
            sdk.run("x" * (64 << 20))


@pytest.mark.parametrize("answer", [True, False, "no", ValueError("broken")])
def test_the_callback_decides_approvals(start, harness, model, answer):
    command, asked = f"touch {harness.outside}/made", []
    model.script(bash(command, sandbox_permissions="danger-full-access", justification="Needed."))

    def decide(approval):
        asked.append(approval.title)
        if isinstance(answer, Exception):
            raise answer
        return answer

    with start(on_approval=decide) as sdk:
        if isinstance(answer, Exception):
            pytest.raises(ValueError, sdk.run, "go")
        else:
            assert sdk.run("go").finish_reason == "completed"
    assert asked == [command] and (harness.outside / "made").exists() == (answer is True)


def test_a_dead_runtime_raises_with_the_end_of_its_stderr(start, harness, model):
    (config := harness.root / "bad.yml").write_text("- name: llm-deepsek")
    with pytest.raises(RuntimeExited, match="status 2\n.*bad.yml:1: unknown plugin"):
        start(config=config)

    model.script(say("", ending="hang"))
    with start(args=harness.patch({"id": "tool-todo", "intercept": {}})) as sdk:
        turn = sdk.session().stream("wait")
        (runtime,) = runtimes()
        runtime.kill()
        for attempt in (turn.result, sdk.sessions):
            with pytest.raises(RuntimeExited, match="signal 9\nwarning: .*has no effect"):
                attempt()


def test_a_forgotten_turn_collects_no_events(start):
    with start() as sdk:
        session = sdk.session()
        inbox = weakref.ref(session.stream("never read")._inbox)
        assert session.run("two").text == "You said: two"
        gc.collect()
        assert inbox() is None


def test_a_forgotten_harness_stops_its_runtime(start):
    assert start().run("hello").text == "You said: hello"
    gc.collect()
    eventually(lambda: not runtimes())
