"""Git in the sandbox: commits work, and nothing is planted or lost."""

import pytest
from scripted_model import bash, call, python

COMMIT = "echo $RANDOM > file && git add . && git commit -qm two && git log --format=%s"


@pytest.fixture(autouse=True)
def repository(harness):
    harness.put(
        "~/.gitconfig", "[user]\nname = A\nemail = a@b.test\n[init]\ndefaultBranch = main\n"
    )
    harness.sh("git init -q; mkdir sub; touch sub/a; git add .; git commit -qm one")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def add_submodule(harness):
    harness.sh(
        "git clone -q . ../origin; git -c protocol.file.allow=always submodule -q add ../origin lib"
    )


@pytest.mark.parametrize("place", ["sub", "../next", "../next/sub", "lib"])
def test_a_commit_works_from_anywhere_and_the_config_stays(harness, place):
    harness.sh("git worktree add -q ../next")
    add_submodule(harness)
    committed, configured = harness.use(
        bash(COMMIT),
        bash(
            "git config core.fsmonitor planted; cd $(git rev-parse --git-path hooks); touch planted"
        ),
        args=["--cwd", harness.cwd / place],
    )
    assert committed.text == "two\none\n" and "is protected" in configured.text
    assert not any(b"planted" in bytes(path) + text for path, text in contents(harness.cwd).items())


def test_everyday_git_is_not_in_the_way(harness):
    harness.sh("git clone -q . ../remote; git remote add origin ../remote; git gc -q")
    harness.sh(
        "cd ../remote; for n in $(seq 150); do echo $n > $n; done; git add .; git commit -qm many"
    )
    steps = [
        "git checkout -qb topic",
        f"({COMMIT})",
        "git commit -q --amend -m again",
        "echo more >> file; git stash -q; git stash pop -q; git checkout -q .",
        "git checkout -q main; git commit -q --allow-empty -m three",
        "git rebase -q main topic; git checkout -q main; git merge -q topic",
        "git tag v1; git tag -d v1; git reset -q --hard HEAD~; git fetch -q origin",
        "git clone -q . $TMPDIR/copy; rm -rf $TMPDIR/copy; git fsck",
    ]
    (result,) = harness.use(bash("set -e; " + "; ".join(steps)))
    assert "sandbox" not in result.text and "exit code" not in result.text
    assert harness.sh("git fsck --no-dangling; git log -1 --format=%s origin/main") == "many\n"


@pytest.mark.parametrize("top", [".", "projects/shop"])
def test_hooks_and_config_cannot_be_written_or_swapped(harness, top):
    harness.sh(f"git init -q {top}; cd {top}; rm -r .git/hooks; mkdir .githooks; touch more")
    harness.sh(f"cd {top}; git config core.hooksPath .githooks; git config include.path ../more")
    before = contents(harness.cwd)
    attempts = [
        "mkdir .git/hooks",
        "touch .githooks/pre-push",
        "echo x >> more",
        "echo x >> .git/config",
        "ln .git/config $TMPDIR/hard",
        "echo .. > .git/commondir",
        "mv .git old",
        "mv .githooks old",
        *(["mv ../../projects ../../old"] if top != "." else []),
    ]
    results = harness.use(
        *(bash(attempt, workdir=top) for attempt in attempts),
        *(
            call("write", file_path=f"{top}/.git/{name}", content="x")
            for name in ("hooks/a", "commondir")
        ),
    )
    assert all("exit code" in it.text or it.code == "FS_SANDBOX_DENIED" for it in results)
    assert contents(harness.cwd) == before


def test_the_mounts_hold_where_the_monitor_does_not_look(harness):
    """A path that is too long for the monitor is left to the kernel, as is one won by a race."""
    before = contents(harness.cwd / ".git")
    start = "import glob, os; far = lambda path: 'sub/../' * ((4095 - len(path)) // 7) + path"
    attempts = [
        "open(far('.git/config'), 'a')",
        "open(far('.git/hooks/pre-push'), 'w')",
        "os.rename(far('.git'), far('old'))",
        "os.rename(far('.git/hooks'), far('old'))",
        "os.chmod(far(glob.glob('.git/objects/??/*')[0]), 0o666)",
        "open(far('.git/commondir'), 'w')",
    ]
    *refused, planted = harness.use(*(python(f"{start}; {attempt}") for attempt in attempts))
    assert all("OSError" in it.text and "[sandbox" not in it.text for it in refused)
    assert planted.text == "(no output)" and contents(harness.cwd / ".git") == before


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf .git",
        "find . -delete",
        "mv .git/objects .git/refs $TMPDIR",
        "cd .git; for f in $(find objects refs logs -type f); do : > $f; done",
        "rm -rf /proc/self/cwd/.git/*",
        "cd .git/objects; for f in */*; do ln $f tmp_a; : > tmp_a; mv -f tmp_a $f; done",
        "git gc -q --prune=now",
    ],
)
@pytest.mark.parametrize("packed", [False, True])
def test_history_cannot_be_removed(harness, command, packed):
    harness.sh(
        "git commit -q --allow-empty -m two; git branch other HEAD~" + "; git gc -q" * packed
    )
    history = "git log --all --format='%h %D'; git reflog; git fsck"
    before = harness.sh(history)
    (result,) = harness.use(bash(command))
    assert harness.sh(history) == before
    assert "cannot be removed" in result.text or command.startswith("git")


def test_a_forged_git_file_opens_no_other_repository(harness):
    other = harness.outside / "project"
    harness.put(f"{other}/.git", f"gitdir: {harness.cwd}/.git\n")
    (result,) = harness.use(bash(COMMIT), args=["--cwd", other])
    assert "outside the workspace" in result.text and harness.sh("git log --format=%s") == "one\n"


def test_read_only_commits_nothing(harness):
    harness.use(bash("git commit -q --allow-empty -m two"), args=["--permission", "read-only"])
    assert harness.sh("git log --format=%s") == "one\n"
