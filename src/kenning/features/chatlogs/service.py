"""Writes, finds and deletes a project's chatlogs."""

import os
from pathlib import Path

from msgspec.structs import replace

from kenning.agent.project_state import ProjectState
from kenning.config.agents import Agent
from kenning.config.files import is_file_within
from kenning.config.secrets import masked_within
from kenning.protocol.entries import CommandRun, Compaction, Logged, SessionInfo, Setup, Shown
from kenning.protocol.errors import UsageError
from kenning.protocol.events import CommandOutput, Learned, Notice, Recalled
from kenning.protocol.messages import Message, Text, ToolResult
from kenning.store.exports import add_exported, as_json_lines, read_export
from kenning.store.folders import cache_folder, write_private
from kenning.workspace.textfiles import digest, write_all

_SHARED_NOTES = frozenset(
    {"", "summary", "user-messages", "files", "plan", "verification", "warning"}
)
_LEFT_OUT = "[Left out of the chatlog: knowledge may be one person's own.]"


class Chatlogs:
    def __init__(self, project: ProjectState) -> None:
        self._project = project

    def save(self, agent: Agent, session_id: str) -> None:
        if folder := self._folder(agent):
            store, known = self._project.store, self._project.settings.secrets()
            entries = masked_within([*map(_shareable, store.entries(session_id))], known)
            text = as_json_lines(masked_within(store.find(session_id), known), entries)
            write_all({folder / f"{session_id}.jsonl": text.encode()})

    def erase(self, session_id: str) -> None:
        for agent in self._project.agents.values():
            if folder := self._folder(agent):
                (folder / f"{session_id}.jsonl").unlink(missing_ok=True)

    def adopt(self) -> list[SessionInfo]:
        """Brings all chatlogs into the database, and returns the workspace's own."""
        project, found = self._project, []
        for agent in project.agents.values():
            folder = self._folder(agent)
            for path in sorted(folder.glob("*.jsonl")) if folder else []:
                try:
                    if is_file_within(path, folder):
                        info = self._adopt(path)
                        if agent.origin == "workspace":
                            found.append(replace(info, workspace=str(project.root)))
                except UsageError as error:
                    project.warnings.append(str(error))
        return found

    def _adopt(self, path: Path) -> SessionInfo:
        """Reads the file only if it has changed since any process last did."""
        store, status = self._project.store, path.stat()
        stamp = f"{status.st_size} {status.st_ctime_ns} {self._project.settings.db_path}"
        record = cache_folder("chatlogs") / digest(os.fsencode(path))
        session_id, _, then = (record.read_text("utf-8") if record.exists() else "").partition(" ")
        if then == stamp and store.exists(session_id):
            return store.find(session_id)
        header, entries = read_export(path)
        # It is in no workspace until it is resumed, so that --continue stays the user's own.
        info = add_exported(store, header, [*map(_shareable, entries)], "")
        write_private(record, f"{info.id} {stamp}".encode())
        return info

    def _folder(self, agent: Agent) -> Path | None:
        if agent.folder is None:
            return None
        folder = (agent.folder / "chatlogs").resolve()
        return (
            folder if agent.origin == "user" or folder.is_relative_to(self._project.root) else None
        )


def _shareable(logged: Logged) -> Logged:
    """Without one person's prompt files and knowledge. Each checkout builds its own prompt."""
    match entry := logged.entry:
        case Setup():
            entry = Setup("", [], "", entry.agent)
        case Message():
            entry = _without_private_notes(entry)
        case Compaction():
            entry = replace(entry, head=[*map(_without_private_notes, entry.head)])
        case Shown(event=Recalled() | Learned() | CommandOutput() | Notice()) | CommandRun():
            entry = Shown(Recalled([]))
    return replace(logged, entry=entry)


def _shareable_result(result: ToolResult) -> ToolResult:
    if result.name == "knowledge":
        return replace(result, text=_LEFT_OUT, summary=_LEFT_OUT, subject="", notes=[])
    if result.refused:  # the reason may quote a rule
        return replace(result, text="Refused.", summary="Refused.", notes=[])
    return replace(result, notes=[])


def _without_private_notes(message: Message) -> Message:
    parts = [
        _shareable_result(part) if isinstance(part, ToolResult) else part
        for part in message.parts
        if not (isinstance(part, Text) and part.source == "context") or part.label in _SHARED_NOTES
    ]
    return replace(message, parts=parts)
