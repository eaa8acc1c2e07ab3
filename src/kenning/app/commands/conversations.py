"""Commands about conversations: starting, finding, copying and leaving them."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from kenning.app.commands.base import pick, slash
from kenning.app.conversations import export_session
from kenning.protocol.errors import UsageError
from kenning.protocol.events import ActionRequested, Choice, CommandOutput, StateChanged
from kenning.protocol.messages import Message
from kenning.protocol.words import local_time, shorten
from kenning.workspace.paths import existing_folder
from kenning.workspace.textfiles import write_all

if TYPE_CHECKING:
    from kenning.app.session import Session

_ACTIONS = ("new", "list", "resume", "fork", "rename", "export")
_USAGE = "new | list | resume [ID] | fork | rename TITLE | export [FILE]"
LISTED = 20


@slash(
    "session", "Start, list, resume, fork, rename or export a conversation", "[action]", _ACTIONS
)
async def _session(session: "Session", arguments: str) -> None:
    action, _, rest = arguments.partition(" ")
    project, rest = session.project, rest.strip()
    if action in ("fork", "rename", "export") and not session.is_saved:
        raise UsageError("This conversation is empty so far.")
    match action:
        case "new":
            session.emit(ActionRequested("open_session"))
        case "" | "list":
            rows = [
                [s.id + "*" * (s.id == session.id), local_time(s.updated_at), s.title]
                for s in project.sessions(limit=LISTED)
            ]
            session.emit(
                CommandOutput(
                    "" if rows else "No conversations here yet.", ["ID", "Updated", "Title"], rows
                )
            )
        case "resume":
            await _resume.run(session, rest)
        case "fork":
            session.emit(ActionRequested("open_session", project.store.fork(session.id).id))
        case "rename" if rest:
            project.store.rename(session.id, shorten(rest, 200))
            session.emit(StateChanged())
            session.emit(CommandOutput(f"Renamed to: {shorten(rest, 200)}"))
        case "export":
            _export(session, project.root / os.path.expanduser(rest or f"session-{session.id}.md"))
        case _:
            raise UsageError(f"Usage: /session {_USAGE}")


@slash("resume", "Go back to an earlier conversation", "[ID]")
async def _resume(session: "Session", wanted: str) -> None:
    if not wanted:
        others = [info for info in session.project.sessions(limit=LISTED) if info.id != session.id]
        if not others:
            raise UsageError("There is no other conversation here.")
        choices = [
            Choice(info.id, f"{local_time(info.updated_at)}  {info.title}") for info in others
        ]
        wanted = await pick(session, "Which conversation?", choices)
    if wanted and (found := session.project.find_session(wanted).id) != session.id:
        session.emit(ActionRequested("open_session", found))


def _export(session: "Session", path: Path) -> None:
    if path.exists():
        raise UsageError(f"{path} exists already. Name another file.")
    form: Literal["jsonl", "markdown"] = "jsonl" if path.suffix == ".jsonl" else "markdown"
    text = export_session(session.project.store, session.id, session.project.settings, form)
    write_all({path: text.encode()})
    session.emit(CommandOutput(f"Wrote {path}"))


@slash("workspace", "Show the workspace, or move to another", "[DIR]")
async def _workspace(session: "Session", folder: str) -> None:
    root = session.project.root
    if folder:
        session.emit(
            ActionRequested(
                "open_workspace",
                str(existing_folder(root / os.path.expanduser(folder.strip("'\"")))),
            )
        )
    else:
        session.emit(CommandOutput(str(root)))


@slash("copy", "Copy the last reply")
async def _copy(session: "Session", _: str) -> None:
    entries = (logged.entry for logged in reversed(session.conversation.entries))
    text = next(
        (e.text for e in entries if isinstance(e, Message) and e.role == "assistant" and e.text), ""
    )
    if not text:
        raise UsageError("There is no reply to copy yet.")
    session.emit(ActionRequested("copy", text))


@slash("clear", "Clear the screen, and start with a fresh context")
async def _clear(session: "Session", _: str) -> None:
    session.emit(ActionRequested("clear"))


@slash("quit", "Leave")
async def _quit(session: "Session", _: str) -> None:
    session.emit(ActionRequested("quit"))


COMMANDS = [_session, _resume, _workspace, _copy, _clear, _quit]
