"""Writes the settings and the keys in a harness's data folder."""

import json

KEY = "stored-key-4711"
NO_KEY = {"DEEPSEEK_API_KEY": None}


def write(harness, name, text, mode=0o600):
    path = harness.home / "data" / name
    path.parent.mkdir(exist_ok=True)
    # A server must not see it half written.
    new = path.with_name("new")
    new.write_bytes(text if isinstance(text, bytes) else text.encode())
    new.chmod(mode)
    return new.replace(path)


def settings(harness, text):
    """`text` may be a dictionary, which is written with each key on a line of its own."""
    return write(
        harness, "settings.yaml", json.dumps(text, indent=1) if type(text) is dict else text
    )


def credentials(harness, text=f"version: 1\nrefs:\n  DEEPSEEK_API_KEY: {KEY}\n", mode=0o600):
    return write(harness, ".credentials.yaml", text, mode)


def gateway(url, **profile):
    """Settings that make a server at `url` the default provider."""
    usual = {"api": "openai-completions", "baseURL": url, "models": [{"id": "a"}, {"id": "large"}]}
    return {
        "agent-default-model": {"provider": "gateway", "model": "large"},
        "llm-pi-ai": {"providers": {"gateway": usual | profile}},
    }
