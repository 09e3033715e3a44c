"""Fixtures for tests of the real binary."""

import tempfile
from pathlib import Path

import pytest
from driver import Harness
from scripted_model import ScriptedModel

# Outside /tmp, which the sandbox leaves writable, and outside any repository.
SCRATCH = "/var/tmp"


@pytest.fixture
def model():
    with ScriptedModel() as served:
        yield served


@pytest.fixture
def harness(model):
    with tempfile.TemporaryDirectory(prefix="harness-test-", dir=SCRATCH) as root:
        driver = Harness(Path(root).resolve(), model)
        yield driver
        driver.close()
