"""Conversations that travel with the repository, in an agent's chatlogs/."""

from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kenning.app.conversations import add_exported, as_json_lines, read_export
from kenning.config.agents import Agent
from kenning.config.files import is_file_within
from kenning.config.secrets import masked_within
from kenning.protocol.entries import Compaction, Logged, SessionInfo, Setup, Shown
from kenning.protocol.errors import UsageError
from kenning.protocol.events import Learned, Recalled
from kenning.protocol.messages import Message, Text, ToolResult
from kenning.workspace.textfiles import write_all

if TYPE_CHECKING:
    from kenning.app.project import Project

_SHARED_NOTES = frozenset(
    {"", "summary", "user-messages", "files", "plan", "verification", "warning"}
)
_LEFT_OUT = "[Left out of the chatlog: knowledge may be one person's own.]"


def chatlog_folder(project: "Project", agent: Agent) -> Path | None:
    if agent.folder is None:
        return None
    folder = (agent.folder / "chatlogs").resolve()
    return folder if agent.origin == "user" or folder.is_relative_to(project.root) else None


def save_chatlog(project: "Project", agent: Agent, session_id: str) -> None:
    if folder := chatlog_folder(project, agent):
        known = project.settings.secrets()
        entries = masked_within([*map(_shareable, project.store.entries(session_id))], known)
        text = as_json_lines(masked_within(project.store.find(session_id), known), entries)
        write_all({folder / f"{session_id}.jsonl": text.encode()})


def delete_chatlogs(project: "Project", session_id: str) -> None:
    for agent in project.agents.values():
        if folder := chatlog_folder(project, agent):
            (folder / f"{session_id}.jsonl").unlink(missing_ok=True)


def adopt_chatlogs(project: "Project") -> list[SessionInfo]:
    """Brings the conversations found in the workspace's chatlogs/ into the database."""
    found = []
    for agent in project.agents.values():
        folder = chatlog_folder(project, agent)
        for path in sorted(folder.glob("*.jsonl")) if folder else []:
            try:
                if is_file_within(path, folder):
                    header, entries = read_export(path)
                    # It is in no workspace until it is resumed, so that --continue stays the user's own.
                    info = add_exported(project.store, header, [*map(_shareable, entries)], "")
                    if agent.origin == "workspace":
                        found.append(replace(info, workspace=str(project.root)))
            except UsageError as error:
                project.warnings.append(str(error))
    return found


def _shareable(logged: Logged) -> Logged:
    """Without one person's prompt files and knowledge. Each checkout builds its own prompt."""
    match entry := logged.entry:
        case Setup():
            entry = Setup("", [], "", entry.agent)
        case Message():
            entry = _without_private_notes(entry)
        case Compaction():
            entry = replace(entry, head=[*map(_without_private_notes, entry.head)])
        case Shown(event=Recalled() | Learned()):
            entry = Shown(Recalled([]))
    return replace(logged, entry=entry)


def _shareable_result(result: ToolResult) -> ToolResult:
    if result.name == "knowledge":
        return replace(result, text=_LEFT_OUT, summary=_LEFT_OUT, subject="", notes=[])
    return replace(result, notes=[])


def _without_private_notes(message: Message) -> Message:
    parts = [
        _shareable_result(part) if isinstance(part, ToolResult) else part
        for part in message.parts
        if not (isinstance(part, Text) and part.source == "context") or part.label in _SHARED_NOTES
    ]
    return replace(message, parts=parts)
