"""A session as JSON Lines that lose nothing: a header, and then each entry."""

import re
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from kenning.protocol.entries import Logged, SessionInfo, Setup
from kenning.protocol.errors import UsageError
from kenning.store.database import transaction
from kenning.store.sessions import SessionStore

FORMAT = 1
MAX_IMPORT_BYTES = 500_000_000


class Header(Struct):
    """The first line. Each further line is an entry."""

    kenning_session: int
    id: str
    title: str
    agent: str
    created_at: float


def as_json_lines(info: SessionInfo, entries: list[Logged]) -> str:
    header = Header(FORMAT, info.id, info.title, info.agent, info.created_at)
    return msgspec.json.Encoder().encode_lines([header, *entries]).decode()


def read_export(path: Path) -> tuple[Header, list[Logged]]:
    if path.stat().st_size > MAX_IMPORT_BYTES:
        raise UsageError(f"{path} is over the limit of {MAX_IMPORT_BYTES:,} bytes.")
    header, entries, number = None, [], 1
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):  # noqa: B007 - the error below names it
                if not line.strip():
                    continue
                if header:
                    entries.append(msgspec.json.decode(line, type=Logged))
                elif (header := msgspec.json.decode(line, type=Header)).kenning_session > FORMAT:
                    raise UsageError(f"{path} was written by a newer Kenning. Upgrade to read it.")
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UsageError(
            f"{path}, line {number}: {error}. Expected a file from `ken session export`."
        ) from error
    if header is None:
        raise UsageError(f"{path} is empty. Expected a file from `ken session export`.")
    if [logged.seq for logged in entries] != list(range(1, len(entries) + 1)):
        raise UsageError(f"{path}: entries are missing or out of order. Export the session again.")
    return header, entries


def add_exported(
    store: SessionStore, header: Header, entries: list[Logged], workspace: Path | str
) -> SessionInfo:
    """Keeps the id, unless another conversation has it. A second time adds only what is new."""
    session_id = (
        header.id
        if re.fullmatch(r"[\w-]{1,64}", header.id)
        else sha256(header.id.encode()).hexdigest()[:12]
    )
    with transaction(store.db):
        stored = store.entries(session_id)
        # Where two copies went separate ways, the file's becomes a session of its own.
        while fork := next(
            (
                new
                for old, new in zip(stored, entries, strict=False)
                if old.created_at != new.created_at
            ),
            None,
        ):
            session_id = sha256(f"{session_id} {fork.created_at}".encode()).hexdigest()[:12]
            stored = store.entries(session_id)
        if not store.exists(session_id):
            store.create(
                session_id, workspace, header.agent, header.title, created_at=header.created_at
            )
        store.extend(session_id, map(_without_choices, entries[len(stored) :]))
    return store.find(session_id)


def _without_choices(logged: Logged) -> Logged:
    """A file from elsewhere does not get to pick where the conversation is sent."""
    entry = logged.entry
    return (
        replace(logged, entry=replace(entry, chosen_model=""))
        if isinstance(entry, Setup)
        else logged
    )
