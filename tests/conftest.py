import random
import secrets

import pytest


@pytest.fixture(autouse=True)
def repeatable_fresh_seeds(monkeypatch):
    """A call without a seed still gets a new one each time, but the same ones in every run of the tests."""
    monkeypatch.setattr(secrets, "randbelow", random.Random(0).randrange)
