"""What the model must hear with its next message. Files, since any process can undo."""

import time
from collections.abc import Collection
from pathlib import Path

from kenning.protocol.messages import Text, note
from kenning.store.folders import data_folder, write_private


def leave_note(session_id: str, text: str) -> None:
    write_private(_folder() / f"undo-{session_id}-{time.time_ns()}", text.encode())


def waiting_notes(session_id: str) -> list[Text]:
    return [note("undo", file.read_text("utf-8"), file.name) for file in _files(session_id)]


def drop_notes(session_id: str, labels: Collection[str] | None = None) -> None:
    for file in _files(session_id):
        if labels is None or file.name in labels:
            file.unlink(missing_ok=True)


def _files(session_id: str) -> list[Path]:
    return sorted(
        file for file in _folder().iterdir() if file.name.startswith(f"undo-{session_id}-")
    )


def _folder() -> Path:
    return data_folder("checkpoints", "notes")
