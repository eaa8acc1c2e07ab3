"""What the first release stored opens whole: database 2, checkpoints 1 and session export 1.

The archive holds what commit 6929429 left after three `ken memory add` and one turn.
"""

import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from kenning.features.undo.checkpoints.journal import Journal
from kenning.features.undo.checkpoints.store import store_file
from tests.support.scripted import say

MADE_IN = "/tmp/released/project"


@pytest.fixture
def stored(ken, tmp_path):
    """Puts it all in place, with this test's workspace for the one that it was made in."""
    with tarfile.open(Path(__file__).with_name("first_release.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="tar")

    def moved(path):
        return path.replace(MADE_IN.encode(), bytes(ken.workspace))

    checkpoints = shutil.copy(tmp_path / "checkpoints.db", store_file(ken.workspace))
    with closing(sqlite3.connect(checkpoints)) as db, db:
        Journal(db).rename_paths(moved)
        db.create_function("moved", 1, moved)
        db.execute("UPDATE folders SET path = moved(path)")
    with closing(sqlite3.connect(shutil.copy(tmp_path / "kenning.db", ken.data))) as db, db:
        db.execute("UPDATE sessions SET workspace = ?", (str(ken.workspace),))
        db.execute("UPDATE project_homes SET path = ?", (str(ken.workspace),))
    return tmp_path


def test_its_knowledge_is_there_and_its_guard_holds(ken, stored):
    items = {item["text"]: item for item in ken.json("memory", "list", "--all")}
    assert {text: (item["stated"], item["active"]) for text, item in items.items()} == {
        "Use pnpm, never npm": (True, True),
        "Indent with tabs": (True, False),
        "Indent with spaces": (True, True),
        "The build is slow": (False, True),
    }
    assert items["Use pnpm, never npm"]["tags"] == ["tooling"]
    assert "Use pnpm" in ken.calls(("command", {"command": "npm ci"}))[0]


def test_its_conversation_goes_on_and_both_turns_can_be_undone(ken, stored):
    ken.calls(("command", {"command": "echo x > new"}), flags=("-c", "--mode", "unrestricted"))
    assert "change the files" in ken.model.requests[0].text
    ken("undo", "--yes")
    ken("undo", "--yes")
    files = {path.name: path.read_text() for path in ken.workspace.iterdir()}
    assert files == {"a.txt": "one\n", "gone.txt": "kept\n"}


def test_its_export_is_imported(ken, model, stored):
    elsewhere = {"XDG_DATA_HOME": str(stored / "other")}
    session = ken("session", "import", stored / "session.jsonl", env=elsewhere).stdout.strip()
    model.script(say("Yes."))
    ken("--resume", session, "still there?", env=elsewhere)
    assert "Changed." in model.requests[0].text
