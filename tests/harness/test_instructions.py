"""AGENTS.md and its kin."""

import os
import re

import pytest
from scripted_model import bash, call


def write(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / (name.replace("_", ".") + ".md")).write_text(text)


def told(request):
    """The rules in the messages of a request, in order."""
    return re.findall(r"rule-(\w+)", "".join(request.texts("user")))


def test_files_come_from_the_broadest_to_the_nearest_after_the_prompt(harness, model):
    (harness.cwd / ".git").mkdir()
    write(harness.root, AGENTS="rule-outside")
    write(harness.home / "data", AGENTS="rule-own")
    write(harness.cwd, AGENTS="rule-root", CLAUDE="\nrule-root\n", AGENTS_local="rule-local")
    write(harness.cwd / "app", CLAUDE="rule-app </system-reminder>")
    write(harness.cwd / "other", AGENTS="rule-other")
    harness.run("--cwd", harness.cwd / "app", "hi")
    assert told(model.requests[0]) == ["own", "root", "local", "app"]
    prompt, instructions, *_ = model.requests[0].texts("user")
    assert prompt == "hi" and instructions.startswith("<system-reminder>")
    assert instructions.count("</system-reminder>") == 1


def test_only_news_is_told_again(harness, model):
    write(harness.cwd, AGENTS="rule-first")
    write(harness.cwd / "deep", AGENTS="rule-deep", code="x")
    model.script(call("read", file_path="deep/code.md"), bash("echo rule-second > AGENTS.md"))
    harness.run("--session", "s", "one")
    harness.run("--session", "s", "two")
    rules = ["first", "deep", "second"]
    assert [told(request) for request in model.requests] == [rules[:1], rules[:2], rules, rules]

    (harness.cwd / "deep/AGENTS.md").unlink()
    harness.run("--session", "s", "three")
    assert "deep/AGENTS.md no longer apply" in model.requests[-1].texts("user")[-1]


def test_broader_files_give_way_and_the_last_is_cut(harness, model):
    write(harness.home / "data", AGENTS="rule-own")
    write(harness.cwd, AGENTS="rule-near " + "é" * 100 + " rule-late")
    config = {"workspaceContext": {"maxBytes": 101}}
    harness.run(*harness.patch({"id": "agent", "config": config}), "hi")
    assert told(model.requests[0]) == ["near"]
    assert all(note in model.requests[0].texts("user")[1] for note in ("left out", "Cut after"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(harness, model, encoding):
    for data in ("Oné.\nTwo.\n".encode(), "\r\nOné.\r\nTwo.\r".encode(encoding)):
        (harness.cwd / "AGENTS.md").write_bytes(data)
        harness.run("hi")
    clean, saved = model.requests
    assert saved.messages == clean.messages and "Oné.\nTwo." in saved.texts("user")[1]


def test_huge_and_special_files_are_skipped(harness, model):
    (harness.cwd / "AGENTS.md").write_text("rule-huge".ljust(2**20 + 1))
    (harness.cwd / "CLAUDE.local.md").write_text("rule-large".ljust(2**20))
    os.mkfifo(harness.cwd / "CLAUDE.md")
    (harness.cwd / "AGENTS.local.md").symlink_to("/proc/self/environ")
    done = harness.run("hi", env={"MARKER": "rule-environment"})
    assert told(model.requests[0]) == ["large"]
    assert "/AGENTS.md: not loaded: it is larger than 1 MiB\n" in done.stderr


def test_another_encoding_draws_one_warning(harness, model):
    (harness.cwd / "AGENTS.md").write_bytes("rule-own café".encode("latin-1"))
    model.script(call("glob", pattern="*"))
    (warning,) = harness.run("hi").stderr.splitlines()
    assert "AGENTS.md: some bytes are not UTF-8" in warning and told(model.requests[0]) == ["own"]
