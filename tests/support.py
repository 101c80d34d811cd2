"""What tests need from outside the repository. Its absence skips a test, but fails it in CI."""

import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared(path):
    if not (SHARED / path).exists():
        missing(f"../shared/{path} is absent")
    return SHARED / path
