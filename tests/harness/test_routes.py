"""A stored session keeps its provider, model and endpoint, or says why it cannot."""

import pytest
from api_client import Server
from driver import data_of
from scripted_model import ScriptedModel, call, say


@pytest.fixture
def local():
    """A second server. `model` stands for the service that the key is for."""
    with ScriptedModel() as served:
        yield served


def gateway(harness, url):
    profile = {"api": "openai-completions", "baseURL": url, "models": [{"id": "a"}, {"id": "b"}]}
    return harness.patch({"id": "llm-pi-ai", "config": {"providers": {"gateway": profile}}})


def test_the_log_records_the_endpoint_without_its_secrets(harness, local):
    url = local.url.replace("//", "//me:hunter2@") + "/v1?key=hunter3"
    harness.run("--session", "s", "--base-url", url, "hi")
    (context,) = data_of(harness.log("s"), "request/context")
    assert context["endpoint"] == {"url": f"{local.url}/v1", "source": "--base-url"}
    assert "hunter" not in str(harness.log("s"))


def test_a_local_session_does_not_fall_back_on_the_service(harness, model, local):
    flags = ["--base-url", local.url, "--auth", "none"]
    harness.run("--session", "s", *flags, "a private matter")
    refused = harness.run("--session", "s", "and more")
    assert refused.returncode == 2
    assert local.url in refused.stderr and "--provider deepseek-official" in refused.stderr
    assert (len(local.requests), model.requests) == (1, [])

    again = harness.run("--session", "s", *flags, "go on")
    assert (again.returncode, again.stderr) == (0, "")
    assert local.requests[-1].prompts == ["a private matter", "go on"]
    assert all("authorization" not in request.headers for request in local.requests)


def test_naming_the_provider_moves_a_session_for_good_and_says_so(harness, model, local):
    harness.run("--session", "s", "--base-url", local.url, "--auth", "none", "one")
    moved = harness.run("--session", "s", "--provider", "deepseek-official", "two")
    assert f"moves from {local.url} to {model.url}" in moved.stderr
    assert harness.run("--session", "s", "three").stderr == ""
    assert model.requests[-1].prompts == ["one", "two", "three"]


def test_a_session_follows_the_setting_that_it_was_made_with_and_says_so(harness, model, local):
    harness.run("--session", "s", "one")
    moved = harness.run("--session", "s", "two", env={"DEEPSEEK_BASE_URL": local.url})
    assert f"moves from {model.url} to {local.url}" in moved.stderr
    assert local.requests[-1].prompts == ["one", "two"]


def test_a_session_follows_a_stronger_setting_and_does_not_fall_back(harness, model, local):
    harness.run("--session", "s", "one")
    config = harness.patch({"id": "llm-deepseek", "config": {"baseURL": local.url}})
    assert "moves from" in harness.run("--session", "s", *config, "two").stderr
    assert harness.run("--session", "s", "three").returncode == 2
    assert (len(model.requests), len(local.requests)) == (1, 1)


def test_a_session_keeps_its_provider_and_model_and_no_other_takes_over(harness, model, local):
    config = gateway(harness, local.url)
    harness.run("--session", "s", *config, "--provider", "gateway", "--model", "b", "one")
    harness.run("--session", "s", *config, "two")
    assert [request.body["model"] for request in local.requests] == ["b", "b"]

    refused = harness.run("--session", "s", "three")
    assert refused.returncode == 2 and "`gateway`" in refused.stderr
    assert model.requests == []


def test_a_change_of_provider_in_mid_session_takes_that_providers_model(harness, model, local):
    server = Server(harness, *gateway(harness, local.url))
    session = server.create()
    for choice in ({"provider": "gateway", "model": "b"}, {"provider": "deepseek-official"}):
        server.call("sessions/configure", session, request={"model": choice})
        server.run(session, "hi")
    assert [request.body["model"] for request in local.requests] == ["b"]
    assert [request.body["model"] for request in model.requests] == ["deepseek-v4-flash"]
    assert "authorization" not in local.requests[0].headers


def test_a_subagent_has_its_parents_route(harness, model, local):
    local.script(call("subagent", description="Look", prompt="look"), say("Seen."))
    harness.run(*gateway(harness, local.url), "--provider", "gateway", "--model", "b", "go")
    assert ([request.body["model"] for request in local.requests], model.requests) == (
        ["b"] * 3,
        [],
    )


def test_an_unknown_provider_is_refused_with_the_nearest_name(harness):
    done = harness.run("--provider", "antropic", "hi")
    assert done.returncode == 2 and "did you mean anthropic?" in done.stderr
