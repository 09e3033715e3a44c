"""What a user's own set-up adds to a conversation: trust, hooks, skills, commands and subagents."""

import pytest
from driver import eventually
from hook_files import PROJECT, blocks, prints, put_hooks, record, recorded
from prompt_images import VISION, put_image
from scripted_model import bash, call, fail, say, wait_for
from sdk_clients import options_fixture, start_fixture  # noqa: F401

OFFER = "Esc for not now"


def skill(harness, name, description="Does a thing"):
    text = f"---\nname: {name}\ndescription: {description}\n---\nThe body of {name}.\n"
    harness.put(f".claude/skills/{name}/SKILL.md", text)


def hooked_prompts(harness):
    return [it["prompt"] for it in recorded(harness)]


def test_the_first_prompt_waits_for_the_answer_on_trust(harness, model, chat):
    put_hooks(harness, PROJECT, UserPromptSubmit=record(harness))
    text = chat.start("one", size=(100, 30), ready=OFFER).text()
    assert record(harness) in text and "afterwards: one" in text and not model.requests
    chat.type("y")
    chat.wait_for("> y  Yes")
    chat.press("Enter")
    assert "warning" not in chat.wait_for("You said: one")
    assert hooked_prompts(harness) == ["one"]
    chat.press("C-d")
    chat.exit_status()
    assert "trust" not in chat.start("two").wait_for("You said: two")


@pytest.mark.parametrize("key", ["Enter", "Escape"])
def test_the_default_is_not_to_trust_and_the_command_asks_again(harness, chat, key):
    put_hooks(harness, PROJECT, UserPromptSubmit=record(harness))
    chat.start("one", ready=OFFER).press(key)
    assert "warning" not in chat.wait_for("You said: one")
    chat.send("/new")
    chat.send("two")
    chat.wait_for("You said: two")
    assert hooked_prompts(harness) == []

    chat.type("/trust\r\r\r")  # no Enter that follows it can grant
    chat.wait_for(OFFER)
    chat.press("Escape")
    chat.wait_until_gone(OFFER)
    assert "Yes, trust" not in chat.text()
    chat.send("/trust")
    chat.wait_for(OFFER)
    chat.press("Down", "Enter")
    chat.wait_for("└ Yes, trust")
    chat.send("three")
    chat.wait_for("You said: three")
    assert hooked_prompts(harness) == ["three"]


def test_what_is_typed_ahead_or_pasted_grants_no_trust(harness, model, chat):
    put_hooks(harness, PROJECT, UserPromptSubmit=record(harness))
    chat.start(ready=OFFER).type("y\rhello\r")
    chat.wait_for("afterwards: hello")
    chat.paste("yes")
    chat.wait_for("› yes")
    chat.press("Enter")
    chat.wait_until_gone("› yes")
    chat.press("C-d")
    chat.exit_status()
    assert "Not sent:\n\n› hello" in chat.text() and not model.requests
    chat.start(ready=OFFER)


def test_hooks_that_appear_during_a_turn_are_mentioned(harness, model, chat):
    model.script(bash(wait_for("go")), say("Done."))
    chat.start("go").wait_for("$ until")
    put_hooks(harness, PROJECT, Stop="true")
    harness.put("go", "")
    chat.wait_for("skipped until /trust")


def test_a_blocked_prompt_is_explained_and_returns_to_the_editor(harness, model, chat):
    put_hooks(harness, UserPromptSubmit=blocks("no \x1b[31msecrets"))
    chat.start().send("my password is hunter2")
    chat.wait_for("stopped this turn")
    chat.wait_for("› my password is hunter2\n  deepseek")
    assert "secrets" in chat.text() and b"\x1b[31msecrets" not in chat.bytes()
    assert not model.requests


def test_a_hooks_message_is_shown_and_its_context_is_not(harness, chat):
    context = {"additionalContext": "for the model"}
    put_hooks(harness, UserPromptSubmit=prints(systemMessage="Hi.", hookSpecificOutput=context))
    text = chat.start("one").wait_for("You said: one")
    assert "› one\n\n! Hi.\n" in text and "for the model" not in text


def test_a_skill_is_completed_among_500_and_sent_as_a_prompt(harness, model, chat):
    for number in range(500):
        skill(harness, f"skill-{number}", f"Does thing {number}")
    chat.start().type("/skill-49")
    assert "Does thing 490" in chat.wait_for("> /skill-49 ")
    chat.press("Tab")
    chat.send("now")
    text = chat.wait_for("You said: /skill-49 now")
    assert text.count("› /skill-49 now") == 1 and "The body" not in text
    assert "The body of skill-49." in "".join(model.requests[0].texts("user"))


def test_a_command_queues_as_a_prompt_and_the_menu_follows_new_files(harness, model, chat):
    harness.put(".claude/commands/review.md", "Look hard at $ARGUMENTS.")
    model.script(bash(wait_for("go")), say("Done."), say("Reviewed."))
    chat.start("go").wait_for("$ until")
    chat.type("/review a.rs")
    chat.press("Tab")
    chat.wait_for("next turn: /review a.rs")
    harness.put(".claude/commands/git/ship.md", "---\ndescription: Ship it\n---\nShip.")
    harness.put("go", "")
    assert "Look hard" not in chat.wait_for("Reviewed.")
    assert "Look hard at a.rs." in "".join(model.requests[-1].texts("user"))
    chat.type("/git:")
    chat.wait_for("Ship it")


def test_a_malformed_skill_is_named_once_in_a_block_of_its_own(harness, chat):
    harness.put(".claude/skills/bad/SKILL.md", "---\nname: bad\n")
    chat.start("one", size=(40, 24), ready="You said: one").wait_until_idle()
    blocks = [it for it in chat.wait_for("! warning").split("\n\n") if "warning" in it]
    assert len(blocks) == 1 and "SKILL.md:" in "".join(blocks[0].split())
    assert all(row.startswith("  ") for row in blocks[0].splitlines()[1:])


def test_a_background_subagent_is_shown_while_it_works_and_when_it_ends(harness, model, chat):
    def reply(request):
        if request.prompts[0] == "count":
            return say("There are two.") if request.tool_results else bash(wait_for("go"))
        if not request.tool_results:
            return call("subagent", description="Count", prompt="count", run_in_background=True)
        return say("Done." if "There are two." in str(request.messages) else "Waiting.")

    model.otherwise = reply
    chat.start("go").wait_for("subagent-1 in the background: Count")
    chat.wait_for("Waiting.")
    eventually(lambda: chat.screen().endswith("1 subagent"))
    harness.put("go", "")
    text = chat.wait_for("Done.")
    assert "• Job subagent-1 (Count) has ended.\n  └ There are two.\n\n" in text
    assert "› count" not in text and "job-result" not in text


def test_a_background_subagent_that_fails_is_marked(model, chat):
    def reply(request):
        if request.prompts[0] == "count":
            return fail(400)
        if not request.tool_results:
            return call("subagent", description="Count", prompt="count", run_in_background=True)
        return say("Waiting.")

    model.otherwise = reply
    chat.start("go").wait_for("✗ Job subagent-1 (Count) has ended. Status: failed")


def test_a_script_and_the_sdk_make_the_same_first_request(harness, model, chat, start):
    skill(harness, "deploy")
    harness.put("CLAUDE.md", "Be brief.")
    image, prompt = put_image(harness), "/deploy now"
    model.otherwise = lambda _: say("Done.")
    flags = ["--model", VISION, "--plan", "--image", image]
    chat.start(*flags, prompt).wait_for("Done.")
    harness.run(*flags, prompt)
    with start(model=VISION) as sdk:
        sdk.run(prompt, images=[image], plan=True)
    in_chat, in_script, in_sdk = (request.body for request in model.requests)
    assert in_chat == in_script == in_sdk and "The body of deploy." in str(in_chat)
