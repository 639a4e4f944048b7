import random
import secrets
import signal

import pytest


def pytest_configure():
    """A shell starts a background job with Ctrl-C ignored, which the tests and their subprocesses would inherit."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def repeatable_fresh_seeds(monkeypatch):
    """A call without a seed still gets a new one each time, but the same ones in every run of the tests."""
    monkeypatch.setattr(secrets, "randbelow", random.Random(0).randrange)
