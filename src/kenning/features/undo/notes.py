"""What the model must hear with its next message. Files, since any process can undo."""

import shutil
import time
from collections.abc import Collection
from pathlib import Path

from kenning.protocol.messages import Text, note
from kenning.store.folders import data_folder, write_private

_NOTES = ("checkpoints", "notes")


def leave_note(session_id: str, text: str) -> None:
    write_private(data_folder(*_NOTES, session_id) / f"undo-{time.time_ns()}", text.encode())


def waiting_notes(session_id: str) -> list[Text]:
    return [note("undo", file.read_text("utf-8"), file.name) for file in _files(session_id)]


def drop_notes(session_id: str, delivered: Collection[str]) -> None:
    for file in _files(session_id):
        if file.name in delivered:
            file.unlink(missing_ok=True)


def erase_notes(session_id: str) -> None:
    shutil.rmtree(data_folder().joinpath(*_NOTES, session_id), ignore_errors=True)


def _files(session_id: str) -> list[Path]:
    return sorted(data_folder().joinpath(*_NOTES, session_id).glob("undo-*"))
