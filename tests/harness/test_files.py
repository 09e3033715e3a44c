"""read, write, edit, glob and grep."""

import os
import subprocess

import pytest
from scripted_model import bash, call


def read(path, **arguments):
    return call("read", file_path=str(path), **arguments)


def write(path, content="new"):
    return call("write", file_path=str(path), content=content)


def edit(path, old, new, **arguments):
    return call("edit", file_path=str(path), old_string=old, new_string=new, **arguments)


def codes(results):
    return [result.code for result in results]


def test_a_task_that_reads_edits_and_runs_code(harness):
    (harness.cwd / "sum.sh").write_text("echo $(($1 - $2))\n")
    test = bash('test "$(bash sum.sh 2 3)" = 5 && echo passed')
    failed, found, shown, _, passed = harness.use(
        test, call("grep", pattern=r"\$1"), read("sum.sh"), edit("sum.sh", " - ", " + "), test
    )
    assert "[exit code: 1]" in failed.text and "sum.sh" in found.text
    assert "1: echo $(($1 - $2))" in shown.text
    assert passed.text == "passed\n"


@pytest.mark.parametrize("data", [b"a\n\nc\n", b"a\r\n\r\nc\r\n", b"\xef\xbb\xbfa\n\nc"])
def test_read_shows_the_same_lines_however_they_were_saved(harness, data):
    (harness.cwd / "f").write_bytes(data)
    whole, window, found = harness.use(
        read("f"), read("f", offset=2, limit=1), call("grep", pattern="^[ac]$")
    )
    assert whole.text == (
        f"<path>{harness.cwd}/f</path>\n<type>file</type>\n<content>\n"
        "1: a\n2: \n3: c\n\n(End of file: 3 lines)\n</content>"
    )
    assert "<content>\n2: \n\n(More follows: continue with offset=3)" in window.text
    assert found.text == "f\nLine 1: a\nLine 3: c"


def test_read_refuses_what_is_not_a_text_file(harness):
    for name, data in {"nul": b"a\0b", "latin": b"caf\xe9\n", "empty": b"", "one": b"1\n"}.items():
        (harness.cwd / name).write_bytes(data)
    os.mkfifo(harness.cwd / "pipe")
    (harness.cwd / "loop").symlink_to("loop")
    cases = [
        (read("nul"), "FS_NOT_TEXT"),
        (read("latin"), "FS_NOT_TEXT"),
        (read("empty"), None),
        (read("missing"), "FS_NOT_FOUND"),
        (read("."), "FS_NOT_REGULAR_FILE"),
        (read("pipe"), "FS_NOT_REGULAR_FILE"),
        (write("pipe"), "FS_NOT_REGULAR_FILE"),
        (read("loop"), "FS_IO_ERROR"),
        (read("one", offset=2), "INVALID_ARGS"),
        (read("one", offset=0), "INVALID_ARGS"),
        (read("one", limit=2001), "INVALID_ARGS"),
    ]
    assert codes(harness.use(*(reply for reply, _ in cases))) == [code for _, code in cases]


def test_huge_lines_and_files_are_cut(harness):
    (harness.cwd / "line").write_text("a" + "🦀" * 5_000_000 + "\nnext\n")
    (harness.cwd / "many").write_text(("x" * 1000 + "\n") * 1000)
    line, many, found = harness.use(read("line"), read("many"), call("grep", pattern="a🦀|next"))
    assert f"1: a{'🦀' * 1999}… (line cut)\n2: next\n" in line.text
    assert len(many.text) < 52_000 and "offset=51" in many.text
    assert len(found.text.encode()) < 2200 and "\ufffd" not in found.text


def test_a_file_must_be_read_before_it_is_changed(harness):
    (harness.cwd / "f").write_text("one one\n")
    cases = [
        (write("f"), "FS_NOT_OBSERVED"),
        (edit("f", "one", "two"), "FS_NOT_OBSERVED"),
        (read("./f"), None),
        (edit("f", "one", "two"), "FS_AMBIGUOUS_EDIT"),
        (edit("f", "six", "two"), "FS_EDIT_NOT_FOUND"),
        (edit("f", "", "two"), "INVALID_ARGS"),
        (edit("f", "one", "two", replace_all=True), None),
        (edit("f", "two two", "three"), None),
        (bash("echo four >> f"), None),
        (edit("f", "three", "five"), "FS_STALE_VERSION"),
        (write("f"), "FS_STALE_VERSION"),
        (write("deep/er/g"), None),
        (write("deep/er/g", "again"), None),
    ]
    assert codes(harness.use(*(reply for reply, _ in cases))) == [code for _, code in cases]
    assert (harness.cwd / "f").read_text() == "three\nfour\n"
    assert [(p.name, p.read_text()) for p in (harness.cwd / "deep/er").iterdir()] == [
        ("g", "again")
    ]


def test_an_edit_keeps_line_endings_bom_mode_and_links(harness):
    (path := harness.cwd / "f").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\nodd\nend")
    path.chmod(0o751)
    (harness.cwd / "link").symlink_to("f")
    harness.use(read("f"), edit("link", "one\ntwo", "1\n2\n3"))
    assert path.read_bytes() == b"\xef\xbb\xbf1\r\n2\r\n3\r\nodd\nend"
    assert path.stat().st_mode & 0o777 == 0o751
    assert (harness.cwd / "link").is_symlink()


@pytest.fixture
def tree(harness):
    subprocess.run(["git", "init", "-q"], cwd=harness.cwd, check=True)
    for age, name in enumerate(["src/deep/b.rs", "a.rs", ".hidden.rs", "built/c.rs", "src/d.txt"]):
        (path := harness.cwd / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("hay\nneedle\n")
        os.utime(path, (1000 - age, 1000 - age))
    (harness.cwd / ".gitignore").write_text("built\n")
    (harness.cwd / ".git/e.rs").write_text("needle\n")
    (harness.cwd / "binary").write_bytes(b"\0needle\n")


def test_glob_lists_files_newest_first(harness, tree):
    anywhere, anchored, below, none, bad = harness.use(
        call("glob", pattern="*.rs"),
        call("glob", pattern="src/*"),
        call("glob", pattern="**/*.{rs,txt}", path="src"),
        call("glob", pattern="*.py"),
        call("glob", pattern="[a"),
    )
    assert anywhere.text.split() == ["src/deep/b.rs", "a.rs", ".hidden.rs", "built/c.rs"]
    assert anchored.text == "src/d.txt"
    assert below.text.split() == ["src/deep/b.rs", "src/d.txt"]
    assert codes([none, bad]) == [None, "INVALID_ARGS"]


def test_grep_skips_ignored_and_binary_files(harness, tree):
    def files(result):
        return [group.split("\n")[0] for group in result.text.split("\n\n")]

    everything, some, named, none, bad, missing = harness.use(
        call("grep", pattern="ne+dle"),
        call("grep", pattern="needle", include="*.txt"),
        call("grep", pattern="needle", path="built/c.rs"),
        call("grep", pattern="thread"),
        call("grep", pattern="("),
        call("grep", pattern="a", path="missing"),
    )
    assert files(everything) == [".hidden.rs", "a.rs", "src/d.txt", "src/deep/b.rs"]
    assert some.text == "src/d.txt\nLine 2: needle"
    assert files(named) == ["built/c.rs"]
    assert codes([none, bad, missing]) == [None, "INVALID_ARGS", "FS_NOT_FOUND"]


def test_searches_say_when_they_show_only_a_part(harness):
    for number in range(130):
        (harness.cwd / f"{number}.txt").write_text("x\nx\n")
    listed, found = harness.use(call("glob", pattern="*"), call("grep", pattern="x"))
    assert listed.text.count(".txt") == 100 and "100 of 130" in listed.text
    assert found.text.count("Line ") == 250 and "first 250" in found.text


def test_a_path_that_names_a_folder_makes_no_file(harness):
    (result,) = harness.use(write("new/"))
    assert result.code == "FS_NOT_REGULAR_FILE" and os.listdir(harness.cwd) == []
