"""What tests need from outside the repository. Its absence skips a test, but fails it in CI."""

import os

import pytest

from benchmarks.data_folder import SHARED, Absent, find


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def public_data(path):
    try:
        return find(path)
    except Absent as reason:
        missing(str(reason))


def shared(path):
    if not (SHARED / path).exists():
        missing(f"../shared/{path} is absent")
    return SHARED / path
