"""What the database remembers about the Markdown files: their stamps, and the confirmed lines."""

from collections.abc import Iterable

import msgspec

from kenning.features.memory.storage.place import KnowledgeFile, Place
from kenning.features.memory.storage.view import as_json


def stamps(place: Place) -> dict[str, tuple[str, list[str]]]:
    """By the file's key: its stamp when it was last read, and what was wrong in it."""
    query = "SELECT file, stamp, problems FROM knowledge_files WHERE project IN ('', ?)"
    rows = place.db.execute(query, (place.project,))
    return {file: (stamp, msgspec.json.decode(problems)) for file, stamp, problems in rows}


def set_stamp(place: Place, file: KnowledgeFile, stamp: str, problems: list[str]) -> None:
    query = "INSERT OR REPLACE INTO knowledge_files VALUES (?, ?, ?, ?)"
    place.db.execute(query, (file.project, file.key, stamp, as_json(problems)))


def vouch(place: Place, file: KnowledgeFile, digests: Iterable[str]) -> None:
    query = "INSERT OR IGNORE INTO vouched_lines VALUES (?, ?)"
    place.db.executemany(query, ((file.project, digest) for digest in digests))


def vouched(place: Place, file: KnowledgeFile) -> set[str]:
    query = "SELECT digest FROM vouched_lines WHERE project = ?"
    return {digest for (digest,) in place.db.execute(query, (file.project,))}
