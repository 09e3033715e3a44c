"""Checks that need the reference material beside the checkout. Only CI runs them."""

import os
from pathlib import Path

import pytest
from driver import ROOT


@pytest.fixture
def shared():
    return Path(os.environ.get("SHARED_DIR", ROOT.parent / "shared"))
