"""Checkpoints follow their session, and undo survives a kill, a damaged store and a forged log."""

import json
import shutil
import time

import pytest
from driver import data_of
from postgres_server import sql
from scripted_model import bash
from stored_logs import stored_events
from undo_driver import blobs, caches, diff, redo, round_trip, sessions, tree, turn, undo


def test_a_fork_can_undo_after_its_parent_is_deleted_and_the_last_delete_leaves_nothing(harness):
    file = harness.put("a", "old\n")
    turn(harness, bash("echo new > a"))
    assert caches(harness)
    sessions(harness, "fork", "s", "fork")
    sessions(harness, "delete", "s")
    undo(harness, session="fork")
    assert file.read_text() == "old\n"
    sessions(harness, "delete", "fork")
    assert (blobs(harness), caches(harness)) == (set(), [])
    assert not list(harness.sessions.glob(".store/blobs/*"))


def test_a_thousand_blobs_go_to_postgres_and_back(harness, postgres):
    harness.sh("for n in {1..500}; do echo old $n > $n; done")
    before = tree(harness.cwd)
    turn(harness, bash("for n in {1..500}; do echo new $n > $n; done"))
    after, url = tree(harness.cwd), postgres.fresh_url()

    def move(source, target):
        exported = sessions(harness, "export", "s", env=source).stdout
        sessions(harness, "delete", "s", env=source)
        sessions(harness, "import", input=exported, env=target)

    files, database = {}, {"DSH_DATABASE_URL": url}
    move(files, database)
    assert sql(url, "SELECT count(*) FROM harness_blobs") == "1000" and not blobs(harness)
    undo(harness, env=database)
    assert tree(harness.cwd) == before
    move(database, files)
    assert sql(url, "SELECT count(*) FROM harness_blobs") == "0"
    redo(harness)
    assert tree(harness.cwd) == after


@pytest.mark.parametrize("damage", ["removed", "garbage", "cut"])
def test_a_cache_that_is_lost_or_damaged_is_made_again(harness, damage):
    harness.sh("for n in {1..100}; do head -c 500 /dev/urandom > $n; done")
    turn(harness, bash("echo 1 > a"))
    (cache,) = caches(harness)
    if damage == "removed":
        shutil.rmtree(cache.parent)
    else:
        cache.write_bytes(b"garbage" * 999 if damage == "garbage" else cache.read_bytes()[:40_000])
    round_trip(harness, bash("rm *"))


@pytest.mark.parametrize("damage", [lambda it: it.unlink(), lambda it: it.write_text("other")])
def test_with_a_blob_missing_or_damaged_nothing_changes(harness, damage):
    harness.sh("echo a > a; echo b > b; echo c > c")
    turn(harness, bash("echo new | tee a b c"))
    after = tree(harness.cwd)
    (blob,) = (it for it in harness.sessions.glob("*/s/blobs/*") if it.read_text() == "b\n")
    damage(blob)
    assert 'cannot restore "b"' in undo(harness, status=1).stderr and tree(harness.cwd) == after


@pytest.mark.parametrize("variable", ["DSH_HOME", "DSH_SESSION_ROOT"])
def test_the_harnesss_own_data_in_the_workspace_is_left_alone(harness, variable):
    harness.env[variable] = str(harness.cwd / "own")
    (harness.cwd / "own").mkdir()
    said = round_trip(harness, bash("echo 1 > a"), bash("echo 2 > b"), skip=["own"])
    assert "own" not in said + diff(harness).stdout + diff(harness).stderr


@pytest.mark.parametrize(
    "path",
    [
        "../outside/planted",
        "%2E%2E/outside/planted",
        "sub%2F..%2F..%2Foutside%2Fplanted",
        "{outside}/planted",
        "link/planted",
        ".git/hooks/planted",
        "sub/.GIT/planted",
        "",
        "a%00b",
    ],
)
def test_a_forged_log_writes_nothing_outside_the_workspace_or_in_git(harness, path):
    harness.sh("git init -q; mkdir -p sub/.GIT; ln -s ../outside link; echo text > victim")
    turn(harness, bash("rm victim"))
    exported = sessions(harness, "export", "s").stdout
    forged = json.dumps(path.format(outside=harness.outside))
    assert exported.count('"path":"victim"') == 1
    sessions(harness, "delete", "s")
    sessions(harness, "import", input=exported.replace('"path":"victim"', f'"path":{forged}'))
    before = tree(harness.cwd)
    done = harness.command("sessions", "undo", "s")
    assert done.returncode == 1 or "Not restored" in done.stderr
    assert "panicked" not in done.stderr
    assert (tree(harness.cwd), tree(harness.outside)) == (before, {})


def test_a_folder_that_has_become_a_link_is_not_written_through(harness):
    harness.put("sub/a", "old")
    turn(harness, bash("echo new > sub/a"))
    harness.sh("mv sub ../outside/sub; ln -s ../outside/sub sub")
    assert "sub" in undo(harness, status=1).stderr
    assert (harness.outside / "sub/a").read_text() == "new\n"


FILES = 50


def change_many(harness):
    """Gives the workspace before and after a turn that makes every kind of change."""
    harness.sh(f"mkdir gone kept; for n in {{1..{FILES}}}; do echo $n | tee {{gone,kept}}/$n; done")
    harness.sh("echo file > swap; chmod 555 gone kept")
    before = tree(harness.cwd)
    script = "chmod +w *; mv gone made; sed -i s/^/x/ kept/*; chmod 555 kept; rm swap; mkdir swap"
    turn(harness, bash(script))
    return before, tree(harness.cwd)


def kill_undo_when(harness, has_come):
    process = harness.start("sessions", "undo", "s")
    while process.poll() is None and not has_come():
        pass
    process.kill()
    process.wait()


def is_undone(harness):
    events = stored_events(harness, "s")
    return len(data_of(events, "turn/undone")) > len(data_of(events, "turn/redone"))


def test_a_killed_undo_is_whole_or_absent_after_the_next_start(harness):
    before, after = change_many(harness)
    began = time.monotonic()
    undo(harness)
    seconds = time.monotonic() - began
    redo(harness)

    def after_share(share):
        deadline = time.monotonic() + share * seconds
        return lambda: time.monotonic() > deadline

    def once_restored(name):
        return lambda: (harness.cwd / name).exists() == (name in before)

    moments = [(after_share, tenths / 10) for tenths in range(2, 11, 2)]
    moments += [(once_restored, name) for name in ("made/9", "made/1", "gone", "gone/30")]
    halfway = 0
    for moment, when in moments:
        kill_undo_when(harness, moment(when))
        halfway += tree(harness.cwd) not in (before, after)
        sessions(harness, "list")
        found = tree(harness.cwd)
        assert found == (before if is_undone(harness) else after), when
        if found == before:
            redo(harness)
    assert halfway
    undo(harness)
    assert tree(harness.cwd) == before


def test_the_rollback_of_a_killed_undo_spares_what_the_user_wrote_since(harness):
    change_many(harness)
    kill_undo_when(harness, (harness.cwd / "gone/1").exists)
    harness.sh("chmod +w gone kept")
    mine = [harness.put(name, "mine") for name in ("kept/1", "kept/9", "gone/1")]
    sessions(harness, "list")
    assert [path.read_text() for path in mine] == ["mine"] * 3
