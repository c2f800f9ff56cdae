import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

import bayesmove as bm
from bayesmove.cli.main import main

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


def lacking(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and peers' results that lies beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        lacking(f"real data in {folder}")
    return folder


@pytest.fixture
def chromium():
    return shutil.which("chromium") or lacking("the chromium browser")


@pytest.fixture(scope="session")
def elk(shared):
    return bm.read_tracks(shared / "data/tracks/elk.csv")


@pytest.fixture
def saved(tmp_path):
    """Writes text to a file and gives its path."""

    def save(text, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return save


@pytest.fixture
def run(capsys):
    """Runs the command line, and gives its exit status, output and errors."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(each) for each in arguments])
        return stop.value.code, *capsys.readouterr()

    return run
