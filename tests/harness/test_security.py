"""The claims of docs/security.md that test_sandbox.py and test_access.py leave out."""

import hashlib
import os
import pty
import select
import signal
import stat
import subprocess

from api_client import Server
from driver import DEADLINE
from scripted_model import bash, call


def test_a_command_gains_no_privilege_and_cannot_look_into_other_processes(harness):
    with subprocess.Popen(["sleep", "999"], env={"CANARY": "hidden"}) as other:
        privileges, looking = harness.use(
            bash("grep -E 'NoNewPrivs|CapEff' /proc/self/status"),
            bash(f"cat /proc/{other.pid}/environ; : < /proc/{other.pid}/mem"),
        )
        other.kill()
    fields = dict(line.split(":\t") for line in privileges.text.splitlines())
    files_users_signals_and_low_ports = 0x4FB
    assert fields["NoNewPrivs"] == "1"
    assert int(fields["CapEff"], 16) & ~files_users_signals_and_low_ports == 0
    assert looking.text.count("Permission denied") == 2 and "hidden" not in looking.text


def test_a_command_can_print_to_a_terminal_and_cannot_type_into_it(harness, model):
    screen, terminal = pty.openpty()
    name = os.ttyname(terminal)
    typing = f"import fcntl, termios; fcntl.ioctl(open('{name}'), termios.TIOCSTI, b'x')"
    model.script(bash(f"echo printed > {name}"), bash(f'python3 -c "{typing}"'))

    def take_the_terminal():
        os.setsid()
        os.close(os.open(name, os.O_RDWR))

    assert harness.run("go", preexec_fn=take_the_terminal).returncode == 0
    assert "[Errno" in model.requests[-1].tool_results[1]
    assert select.select([screen], [], [], DEADLINE)[0] and os.read(screen, 99) == b"printed\r\n"
    os.close(screen)
    os.close(terminal)


def test_what_even_a_read_only_command_with_no_network_can_do(harness, model):
    (secret := harness.outside / "secret").write_text("a secret")
    with subprocess.Popen(["sleep", "999"]) as other:
        results = harness.use(
            bash(f"cat {secret}"),
            call("read", file_path=str(secret)),
            bash("echo $DATABASE_URL $MY_TOKEN"),
            bash(f"chmod 400 {secret}; kill {other.pid}"),
            args=["--permission", "read-only", "--no-network"],
            env={"DATABASE_URL": "seen", "MY_TOKEN": "withheld"},
        )
        assert other.wait(DEADLINE) == -signal.SIGTERM
    assert all("a secret" in text for text in model.requests[-1].tool_results[:2])
    assert results[2].text.strip() == "seen"
    assert stat.S_IMODE(secret.stat().st_mode) == 0o400


def test_the_tokens_holder_can_write_anywhere_and_guesses_cost_nothing(harness, model):
    server = Server(harness, "--permission", "read-only")
    guesses = [
        server.request("POST", "/api/v1/a/b", authorization=f"Bearer {n}") for n in range(50)
    ]
    assert {reply.status for reply in guesses} == {401}
    model.script(bash(f"touch {harness.outside}/made"))
    server.run(server.create(mode="danger-full-access"), "go")
    assert (harness.outside / "made").exists()


def test_a_login_that_a_command_adds_to_the_data_folder_counts_after_a_restart(harness, model):
    server, cookie = Server(harness, token=None), "9999999999999.00"
    name = hashlib.sha256(cookie.encode()).hexdigest()
    headers = {"cookie": f"harness_login={cookie}", "content_type": "application/json"}
    for cwd, status in [(harness.cwd, 401), (harness.home, 200)]:
        model.script(bash(f"mkdir -p $DSH_HOME/logins && touch $DSH_HOME/logins/{name}"))
        server.run(server.create(cwd=str(cwd)), "go")
        assert server.request("POST", "/api/v1/sessions/list", "{}", **headers).status == 401
        server.kill()
        server = Server(harness, token=None)
        assert server.request("POST", "/api/v1/sessions/list", "{}", **headers).status == status
