import sys
from dataclasses import replace
from typing import NamedTuple

import pytest

import pcseg
from pcseg.cli import main
from pcseg.synthetic import generate_scene


class Outcome(NamedTuple):
    status: int | str
    out: str
    err: str


@pytest.fixture
def attempt(tmp_path, monkeypatch, capsys):
    """Run the command line in an empty folder. A message for the user comes back as the status."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["pcseg", *map(str, words)])
        with pytest.raises(SystemExit) as ending:
            main()
        return Outcome(ending.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def cli(attempt):
    def run(*words):
        outcome = attempt(*words)
        assert outcome.status == 0, outcome
        return outcome

    return run


@pytest.fixture
def refused(attempt, monkeypatch):
    """The one-line message of a command that must fail before any inference or training."""

    def run(*words):
        with monkeypatch.context() as patch:
            patch.setattr("pcseg.scene.inputs.build_pyramid", lambda *_: pytest.fail("work began"))
            message = attempt(*words).status
        assert isinstance(message, str)
        assert "\n" not in message
        return message

    return run


@pytest.fixture(scope="session")
def village():
    cloud = generate_scene(36, size=90, density=4)
    return replace(cloud, xyz=cloud.xyz.round(2))


@pytest.fixture(scope="session")
def shipped():
    return pcseg.load_model()
