import pytest
from servers import fake_x


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def x():
    with fake_x() as server:
        yield server
