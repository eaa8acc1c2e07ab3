"""The messages that wait for a judge. A row points into the session log, and goes with it."""

import time
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from kenning.features.memory.storage.place import Place
from kenning.features.memory.storage.view import as_json
from kenning.models.endpoints import Endpoint
from kenning.protocol.messages import Message
from kenning.store.words import short_hash

MAX_WAITING = 200  # in one project. Past it, the oldest go
MAX_ATTEMPTS = 5


class Waiting(Struct, frozen=True):
    id: int
    session: str
    message: int
    agent: str
    at: float
    typed: str


def push(place: Place, provider: str, session: str, message: int, agent: str) -> None:
    place.db.execute(
        "INSERT INTO extraction_queue VALUES (NULL, ?, ?, ?, ?, ?, 0, ?)",
        (place.project, provider, session, message, agent, time.time()),
    )
    place.db.execute(
        "DELETE FROM extraction_queue WHERE id IN (SELECT id FROM extraction_queue"
        " WHERE project = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
        (place.project, MAX_WAITING),
    )


def waiting(place: Place, provider: str | None = None) -> list[Waiting]:
    """Oldest first."""
    rows = place.db.execute(
        "SELECT q.id, q.session_id, message, agent, q.created_at, body"
        " FROM extraction_queue q JOIN entries e ON e.session_id = q.session_id AND seq = message"
        " WHERE project = ? AND provider = coalesce(?, provider) ORDER BY q.id",
        (place.project, provider),
    )
    return [Waiting(*row[:5], msgspec.json.decode(row[5], type=Message).typed) for row in rows]  # type: ignore[call-arg]


def reply_before(place: Place, entry: Waiting) -> str:
    """What the assistant had last said. Before a change of model, it was another provider's."""
    row = place.db.execute(
        "SELECT kind, body FROM entries WHERE session_id = ? AND seq < ?"
        " AND kind IN ('assistant', 'setup', 'rewind') ORDER BY seq DESC LIMIT 1",
        (entry.session, entry.message),
    ).fetchone()
    if row is None or row[0] != "assistant":
        return ""
    reply = msgspec.json.decode(row[1], type=Message)
    return "\n".join([reply.text, *(f"{call.name} {call.arguments}" for call in reply.calls)])


def count_failure(place: Place, entries: Iterable[Waiting]) -> None:
    """A message that the judge keeps failing on is given up, and nothing is learned from it."""
    place.db.execute(
        "UPDATE extraction_queue SET attempts = attempts + 1 WHERE id IN (SELECT value FROM json_each(?))",
        (as_json(entry.id for entry in entries),),
    )
    place.db.execute("DELETE FROM extraction_queue WHERE attempts >= ?", (MAX_ATTEMPTS,))


def spent(place: Place) -> tuple[int, int, float | None]:
    """The requests, tokens and dollars that judging has taken in this workspace."""
    row: tuple[int, int, float | None] = place.db.execute(
        "SELECT count(*), coalesce(sum(input_tokens + output_tokens), 0), sum(cost) FROM entries"
        " WHERE session_id IN (SELECT id FROM sessions WHERE workspace = ?) AND kind = 'spend'"
        " AND json_extract(body, '$.purpose') IN ('extraction', 'review')",
        (str(place.root),),
    ).fetchone()
    return row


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


def provider_of(endpoint: Endpoint) -> str:
    """Stands for whoever has received a message. A URL may hold a key, so it is hashed."""
    return short_hash(f"{endpoint.provider.name} {endpoint.base_url}")
