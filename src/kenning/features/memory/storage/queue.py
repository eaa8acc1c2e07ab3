"""The messages that wait for extraction. A row points into the session log, and goes with it."""

import time
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from kenning.features.memory.storage.place import Place
from kenning.features.memory.storage.view import as_json
from kenning.protocol.messages import Message

MAX_WAITING = 200  # in one project. Past it, the oldest that are not urgent go
_ID_PREFIX = "said-"


class Waiting(Struct, frozen=True):
    id: int
    session: str
    message: int
    agent: str
    urgent: bool
    attempts: int
    at: float
    typed: str

    @property
    def name(self) -> str:
        """Stands for the id of an item until there is one."""
        return f"{_ID_PREFIX}{self.id}"


def is_name(text: str) -> bool:
    return text.startswith(_ID_PREFIX)


def push(place: Place, provider: str, session: str, message: int, agent: str) -> None:
    place.db.execute(
        "INSERT INTO extraction_queue VALUES (NULL, ?, ?, ?, ?, ?, NULL, 0, ?)",
        (place.project, provider, session, message, agent, time.time()),
    )


def waiting(
    place: Place, provider: str | None = None, *, only_urgent: bool = False
) -> list[Waiting]:
    """Oldest first."""
    rows = place.db.execute(
        "SELECT q.id, q.session_id, message, agent, attempts, q.created_at, body, urgent"
        " FROM extraction_queue q JOIN entries e ON e.session_id = q.session_id AND seq = message"
        " WHERE project = ? AND provider = coalesce(?, provider) AND coalesce(urgent, 1) >= ?"
        " ORDER BY q.id",
        (place.project, provider, only_urgent),
    )
    found = []
    for id_, session, message, agent, attempts, at, body, urgent in rows.fetchall():
        typed = msgspec.json.decode(body, type=Message).typed
        urgent = _judge(place, id_, typed) if urgent is None else bool(urgent)
        if urgent or not only_urgent:
            found.append(Waiting(id_, session, message, agent, urgent, attempts, at, typed))
    return found


def _judge(place: Place, id_: int, typed: str) -> bool:
    from kenning.features.memory.cues import lasting_sentences

    urgent = bool(lasting_sentences(typed))
    place.db.execute("UPDATE extraction_queue SET urgent = ? WHERE id = ?", (urgent, id_))
    place.db.execute(
        "DELETE FROM extraction_queue WHERE id IN (SELECT id FROM extraction_queue WHERE project = ?"
        " ORDER BY coalesce(urgent, 1) DESC, id DESC LIMIT -1 OFFSET ?)",
        (place.project, MAX_WAITING),
    )
    return urgent


def replies_around(place: Place, entry: Waiting) -> tuple[str, str]:
    """What the assistant had just said, and its last words in answer."""

    def last_reply(after: int, before: int) -> str:
        row = place.db.execute(
            "SELECT body FROM entries WHERE session_id = ? AND seq > ? AND seq < ?"
            " AND kind = 'assistant' ORDER BY seq DESC LIMIT 1",
            (entry.session, after, before),
        ).fetchone()
        return msgspec.json.decode(row[0], type=Message).text if row else ""

    # What follows the user's next message, or a change of model, may be another provider's.
    (end,) = place.db.execute(
        "SELECT coalesce(min(seq), 1 << 60) FROM entries WHERE session_id = ? AND seq > ?"
        " AND kind IN ('user', 'setup', 'rewind')",
        (entry.session, entry.message),
    ).fetchone()
    (start,) = place.db.execute(
        "SELECT coalesce(max(seq), 0) FROM entries WHERE session_id = ? AND seq < ?"
        " AND kind IN ('setup', 'rewind')",
        (entry.session, entry.message),
    ).fetchone()
    return last_reply(start, entry.message), last_reply(entry.message, end)


def count_attempt(place: Place, entries: Iterable[Waiting], change: int) -> None:
    place.db.execute(
        "UPDATE extraction_queue SET attempts = attempts + ? WHERE id IN (SELECT value FROM json_each(?))",
        (change, as_json(entry.id for entry in entries)),
    )


def remove(place: Place, entries: Iterable[Waiting]) -> set[int]:
    """Returns the ids that were still there."""
    rows = place.db.execute(
        "DELETE FROM extraction_queue WHERE id IN (SELECT value FROM json_each(?)) RETURNING id",
        (as_json(entry.id for entry in entries),),
    )
    return {id_ for (id_,) in rows.fetchall()}


def drop_rewound(place: Place, session: str, last_standing: int) -> None:
    place.db.execute(
        "DELETE FROM extraction_queue WHERE session_id = ? AND message > ?",
        (session, last_standing),
    )


def quotes_from(place: Place, entry: Waiting) -> list[str]:
    """The words of that message that items already rest on."""
    query = "SELECT quote FROM items WHERE origin_session = ? AND origin_message = ?"
    return [quote for (quote,) in place.db.execute(query, (entry.session, entry.message))]
