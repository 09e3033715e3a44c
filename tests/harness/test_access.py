"""Who may call the web and API faces."""

import hashlib
import json
import re

import pytest
from api_client import TOKEN, Server
from scripted_model import bash

UPGRADE = {
    "connection": "upgrade",
    "upgrade": "websocket",
    "sec_websocket_version": "13",
    "sec_websocket_key": "dGhlIHNhbXBsZSBub25jZQ==",
}


def log_in(server, path=None):
    """The cookie that a browser would send back."""
    return server.request("GET", path or server.login_path).headers["set-cookie"].split(";")[0]


def statuses(server, **headers):
    """How a call, a plain call, a stream and an upgrade are answered."""
    envelope = {"type": "client-request", "rpcId": "1", "method": "sessions/list"}
    posts = [
        ("/api/sessions/list", json.dumps(envelope | {"payload": {"args": {}}})),
        ("/api/v1/sessions/list", "{}"),
        ("/api/v1/sessions/watch", "{}"),
    ]
    sent = [
        server.open("POST", *post, content_type="application/json", **headers) for post in posts
    ]
    sent.append(server.open("GET", "/api/socket", **UPGRADE, **headers))
    return [connection.getresponse().status for connection in sent]


ADMITTED = [200, 200, 200, 101]


def test_every_call_stream_and_upgrade_needs_the_token_from_the_own_origin(harness):
    server = Server(harness, face="web")
    port = server.address.split(":")[1]
    for credential in [{"authorization": f"bearer {TOKEN}"}, {"cookie": f"a=b; {log_in(server)}"}]:
        assert statuses(server, **credential) == ADMITTED
        assert statuses(server, **credential, origin=f"http://{server.address}") == ADMITTED
        assert statuses(server, **credential, host=f"localhost:{port}") == ADMITTED
        for foreign in [
            {"origin": "http://other.example"},
            {"origin": "http://127.0.0.1:1"},
            {"origin": "null"},
            {"sec_fetch_site": "cross-site"},
            {"host": f"other.example:{port}"},
            {"host": "other.example", "origin": "http://other.example"},
        ]:
            assert statuses(server, **credential, **foreign) == [403] * 4, foreign
    expiry, signature = log_in(server).split(".")
    for wrong in [
        {},
        {"authorization": "Bearer "},
        {"authorization": f"Bearer {TOKEN[:-1]}"},
        {"authorization": f"Basic {TOKEN}"},
        {"cookie": f"{expiry}0.{signature}"},
        {"cookie": f"{expiry}."},
    ]:
        assert statuses(server, **wrong) == [401] * 4, wrong


def test_a_stranger_learns_nothing_and_gets_the_error_in_the_routes_form(harness):
    server = Server(harness)
    plain = server.request("POST", f"/api/v1/no/such?token={TOKEN}")
    assert (plain.status, json.loads(plain.body)["code"]) == (401, "unauthorized")
    enveloped = server.request("POST", "/api/no/such", host="other.example")
    assert json.loads(enveloped.body)["result"]["error"]["code"] == "forbidden"
    assert server.request("GET", "/").status == 404


def test_the_printed_url_trades_its_token_for_a_cookie(harness):
    server = Server(harness, face="web", token=None)
    login = server.request("GET", f"/s/one?tab=2&token={server.token}")
    assert (login.status, login.headers["location"]) == (303, "/s/one?tab=2")
    cookie = login.headers["set-cookie"]
    assert {"HttpOnly", "SameSite=Strict"} <= set(cookie.split("; "))
    assert server.token not in cookie
    wrong = server.request("GET", "//other.example/?token=wrong")
    assert (wrong.headers["location"], wrong.headers["set-cookie"]) == ("/other.example/", None)
    assert server.request("GET", server.login_path, host="other.example").status == 403


def test_a_cookie_survives_a_restart_and_a_fresh_token_does_not(harness):
    first = Server(harness, face="web", token=None)
    cookie = log_in(first)
    first.kill()
    second = Server(harness, face="web", token=None)
    assert statuses(second, cookie=cookie) == ADMITTED
    assert statuses(second, authorization=f"Bearer {first.token}") == [401] * 4

    (stored,) = (harness.home / "data/logins").iterdir()
    name, value = cookie.split("=")
    assert stored.name == hashlib.sha256(value.encode()).hexdigest()
    assert statuses(second, cookie=f"{name}={stored.name}") == [401] * 4
    stored.unlink()
    assert statuses(second, cookie=cookie) == [401] * 4


def test_a_configured_token_is_never_printed_and_its_cookies_go_with_it(harness):
    first = Server(harness, face="web", token=f"{TOKEN}+/\r\n")
    assert TOKEN not in "".join(first.said + Server(harness).said)
    cookies = [log_in(first), log_in(first, f"/?token={TOKEN}+/")]
    elsewhere = {"DSH_HOME": str(harness.outside)}
    same, other = Server(harness, token=f"{TOKEN}+/", env=elsewhere), Server(harness)
    for cookie in cookies:
        assert statuses(same, cookie=cookie) == ADMITTED
        assert statuses(other, cookie=cookie) == [401] * 4


@pytest.mark.parametrize("token", [TOKEN, None], ids=["configured", "fresh"])
def test_a_sandboxed_command_finds_neither_token_nor_cookie(harness, model, token):
    server = Server(harness, face="web", token=token, env={"HARNESS_LOG": "trace"})
    cookie = log_in(server)
    assert statuses(server, cookie=cookie) == ADMITTED
    session, pid = server.create(), server.process.pid
    (harness.home / "data/canary").write_text("a canary that it can read")
    script = f"""
        exec > found 2>&1
        env
        for process in $$ $PPID {pid} $(cat /proc/{pid}/task/*/children); do
            cat /proc/$process/environ /proc/$process/cmdline /proc/$process/task/*/environ
        done
        (: < /proc/{pid}/mem) && echo open: "memory"
        readlink /proc/{pid}/fd/2 && echo open: "stderr"
        find {harness.home} {harness.tmp} -print -type f -exec cat {{}} +
    """
    model.script(bash(script))
    server.run(session, "look around")
    found = (harness.cwd / "found").read_bytes().decode(errors="replace")
    assert "a canary that it can read" in found and "--port" in found
    assert "open: memory" not in found and "open: stderr" not in found
    logged = json.dumps([harness.log(session), [request.body for request in model.requests]])
    said = "".join(line for line in server.said if not line.startswith("listening on"))
    for secret in [server.token, server.printed_token, cookie.split(".")[1]]:
        assert secret not in found + logged + said


def test_listening_elsewhere_needs_named_hosts(harness):
    refused = harness.command("api", "--host", "0.0.0.0", "--port", "0")
    assert refused.returncode == 2 and "--trusted-host" in refused.stderr
    server = Server(harness, "--trusted-host", "agents.example")
    bearer = {"authorization": f"Bearer {TOKEN}"}
    behind_tls = {"host": "agents.example", "origin": "https://agents.example"}
    assert statuses(server, **bearer, **behind_tls) == ADMITTED
    assert statuses(server, host="agents.example") == [401] * 4
    assert statuses(server, **bearer, host="other.example") == [403] * 4


def test_mistakes_at_the_start_name_their_cause(harness):
    taken = Server(harness).address.split(":")[1]
    for args, env, cause in [
        (["--port", taken], {}, f"cannot listen on 127.0.0.1:{taken}.*--port"),
        (["--port", "0", "--trusted-host", "https://a.example"], {}, "not HOST or HOST:PORT"),
        (["--port", "0"], {"DSH_API_TOKEN": "two words"}, "DSH_API_TOKEN holds a space"),
    ]:
        done = harness.command("api", *args, env=env)
        assert done.returncode == 2 and re.search(cause, done.stderr), done.stderr
        assert "two words" not in done.stderr
