"""`openapi.json`, judged by tools that know nothing of Typert."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from driver import ROOT
from openapi_spec_validator import OpenAPIV31SpecValidator

BINARIES = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"
BOARD = ROOT / "typert-runtime/examples/board/web/src/generated/openapi.json"


@contextmanager
def serving(name, *args):
    command, env = [BINARIES / name, *args], {"PORT": "0"}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.kill()


@pytest.fixture
def fixture_document(tmp_path):
    command = [BINARIES / "typert-fixture", "gen-client", "--out", tmp_path]
    subprocess.run(command, check=True, capture_output=True)
    return tmp_path / "openapi.json"


def fuzz(
    folder: Path, document: Path, url: str, phases: str, *options: str, config: str = ""
) -> None:
    (folder / "schemathesis.toml").write_text(config)
    command = [Path(sys.executable).with_name("schemathesis"), "run", document, "--url", url]
    command += ["--seed", "7", "--max-examples", "20", "--phases", phases]
    command += ["--suppress-health-check", "all", "--request-timeout", "60", *options]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_the_documents_are_openapi_3_1(fixture_document):
    for document in [BOARD, fixture_document]:
        OpenAPIV31SpecValidator(json.loads(document.read_text())).validate()


def test_a_method_with_no_arguments_needs_a_body_since_it_needs_a_content_type():
    operation = json.loads(BOARD.read_text())["paths"]["/api/v1/boards/list"]["post"]
    with serving("board") as url, pytest.raises(HTTPError, match="415"):
        build_opener(ProxyHandler({})).open(Request(f"{url}/api/v1/boards/list", method="POST"))
    assert operation["requestBody"]["required"]


def test_schemathesis_finds_nothing_on_the_board(tmp_path):
    paths = json.loads(BOARD.read_text())["paths"]
    endless = [path for path, item in paths.items() if "text/event-stream" in json.dumps(item)]
    options = [word for path in endless for word in ("--exclude-path", path)]
    # Without a real board's id, every call would stop at its lookup.
    config = """
        [dictionaries.boards]
        values = ["launch"]
        [parameters]
        "body.boardId" = { dictionary = "boards", probability = 0.8 }
    """
    with serving("board") as url:
        fuzz(
            tmp_path,
            BOARD,
            url,
            "coverage,fuzzing",
            "--header",
            "x-user: ada",
            *options,
            config=config,
        )
        body, headers = b'{"boardId": "launch"}', {"content-type": "application/json"}
        cards = build_opener(ProxyHandler({})).open(
            Request(f"{url}/api/v1/cards/list", body, headers)
        )
        assert json.load(cards), "no call came as far as adding a card"


def test_schemathesis_finds_nothing_on_every_kind_of_type_or_on_streams(tmp_path, fixture_document):
    paths = "/(limits/echo|calls/divide|streams/(repeat|broken))$"
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    checks += ",content_type_conformance,negative_data_rejection"
    with serving("typert-fixture", "serve") as url:
        fuzz(
            tmp_path,
            fixture_document,
            url,
            "fuzzing",
            "--include-path-regex",
            paths,
            "--checks",
            checks,
        )
