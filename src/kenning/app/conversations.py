"""A session as a file: JSON Lines that lose nothing, or Markdown to read."""

import re
from hashlib import sha256
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from kenning.agent.transcript import replay
from kenning.config.secrets import masked_within
from kenning.config.settings import Settings
from kenning.protocol.entries import Logged, SessionInfo, Setup
from kenning.protocol.errors import UsageError
from kenning.protocol.events import Replied, ToolFinished, ToolStarted, TurnStarted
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


def export_session(
    store: SessionStore, session_id: str, settings: Settings, form: Literal["jsonl", "markdown"]
) -> str:
    info = store.find(session_id)
    write = _markdown if form == "markdown" else as_json_lines
    known = settings.secrets()  # a value may have become a secret since it was logged
    return write(masked_within(info, known), masked_within(store.entries(info.id), known))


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


def import_session(store: SessionStore, path: Path, workspace: Path) -> SessionInfo:
    """Keeps the id, unless another conversation has it. Importing twice adds only what is new."""
    return add_exported(store, *read_export(path), workspace)


def add_exported(
    store: SessionStore, header: Header, entries: list[Logged], workspace: Path | str
) -> SessionInfo:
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


def _markdown(info: SessionInfo, entries: list[Logged]) -> str:
    blocks = [f"# {info.title}"]
    for event in replay(info.id, entries):
        match event:
            case TurnStarted():
                blocks += [
                    "## You",
                    event.text,
                    *(f"Attached: {name}" for name in event.attachments),
                ]
            case Replied() if event.message.text:
                blocks += ["## Kenning", event.message.text]
            case ToolStarted():
                blocks.append(f"**{event.name}**: {' '.join(event.summary.split())}")
            case ToolFinished(result=result):
                text = "".join(diff.diff for diff in result.diffs) or result.text
                fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
                blocks.append(f"{fence}\n{text.rstrip()}\n{fence}")
    return "\n\n".join(blocks) + "\n"
