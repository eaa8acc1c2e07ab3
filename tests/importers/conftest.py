import sqlite3
from contextlib import closing

import pytest

from tests.support.ken import shared_data


@pytest.fixture
def originals():
    return shared_data("originals")


@pytest.fixture
def hypergolic(originals):
    """Makes the database that Hypergolic wrote, and runs more SQL on it."""

    def make(path, more=""):
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as db:
            dump = (
                ""
                if db.execute("PRAGMA page_count").fetchone()[0]
                else (originals / "hypergolic.sql").read_text()
            )
            db.executescript(dump + more)
        return path

    return make


@pytest.fixture
def files(tmp_path):
    """Everything under the home and the workspace, as it is now."""
    return lambda: {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
