"""A project's saved conversations, and all that is done to a whole one."""

import os
import re
import shutil
from base64 import b64decode
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from kenning.agent.history import standing
from kenning.agent.project_state import ProjectState
from kenning.agent.transcript import replay, shown_text, title_of, turns
from kenning.config.secrets import masked_within
from kenning.features.chatlogs.service import Chatlogs
from kenning.protocol.entries import Logged, SessionInfo
from kenning.protocol.errors import SessionBusyError, UsageError
from kenning.protocol.events import (
    Event,
    Outcome,
    Replied,
    Steered,
    ToolFinished,
    ToolStarted,
    TurnStarted,
)
from kenning.protocol.messages import Image, Message, Text, Upload
from kenning.protocol.undo import TURN_TITLE_LENGTH
from kenning.protocol.words import fenced, shorten
from kenning.store.exports import add_exported, as_json_lines, read_export
from kenning.store.folders import forget_lock
from kenning.store.unsent import Unsent
from kenning.store.usage import UsageReport, recent_workspaces, usage_report
from kenning.tools.output import output_folder
from kenning.workspace.paths import shown

__all__ = ["Conversations", "UsageReport"]

MAX_HISTORY_SESSIONS = 200
MAX_HISTORY_INPUTS = 500


class Conversations:
    """Any thread may call it. An id may be given by its start."""

    def __init__(self, project: ProjectState, erase: Callable[[str], None]) -> None:
        """`erase` removes what the features have stored for a session."""
        self._project, self._erase = project, erase
        self._chatlogs = Chatlogs(project)

    def recent(
        self, agent: str | None = None, limit: int = 50, *, everywhere: bool = False
    ) -> list[SessionInfo]:
        """Newest first, with those in the chatlogs/ of the workspace's agents."""
        store = self._project.store
        if everywhere:
            return store.recent(None, agent, limit)
        travelling = [info for info in self._chatlogs.adopt() if agent in (None, info.agent)]
        found = {
            info.id: info for info in [*travelling, *store.recent(self._project.root, agent, limit)]
        }
        return sorted(found.values(), key=lambda info: -info.updated_at)[:limit]

    def latest(self, agent: str | None, worktree: str | None = None) -> SessionInfo:
        """The user's own, before any that came with the repository. "" is any worktree."""
        root = self._project.root
        if worktree is not None:
            for info in self._project.store.recent(root, agent, MAX_HISTORY_SESSIONS):
                if info.worktree and worktree in ("", info.worktree):
                    return info
            raise UsageError(
                f"There is no conversation to continue in a worktree {worktree}".strip() + "."
            )
        if found := self._project.store.recent(root, agent, 1) or self.recent(agent, 1):
            return found[0]
        raise UsageError(f"There is no conversation to continue in {root}.")

    def search(self, query: str, limit: int, *, everywhere: bool = False) -> list[SessionInfo]:
        return self._project.store.search(query, None if everywhere else self._project.root, limit)

    def exists(self, session_id: str) -> bool:
        return self._project.store.exists(session_id)

    def is_here(self, session_id: str) -> bool:
        return (
            self.exists(session_id) and self.find(session_id).workspace == str(self._project.root)
        ) or any(info.id == session_id for info in self._chatlogs.adopt())

    def find(self, session_id: str) -> SessionInfo:
        self._chatlogs.adopt()
        found = self._project.store.find(session_id)
        return found if found.workspace else replace(found, workspace=str(self._project.root))

    def events(self, session_id: str) -> Iterator[Event]:
        store = self._project.store
        return replay(session_id, store.entries(session_id), store.delegate_entries)

    def messages(self, session_id: str) -> dict[int, Message]:
        """By their numbers in the log, without those that were rewound."""
        known = self._project.settings.secrets()  # a value may have become one since it was logged
        entries = standing(masked_within(self._project.store.entries(session_id), known))
        return {e.seq: e.entry for e in entries if isinstance(e.entry, Message)}

    def turn_titles(self, session_id: str) -> dict[int, str]:
        found = turns(self._project.store.entries(session_id))
        return {number: title_of(message, TURN_TITLE_LENGTH) for number, message in found}

    def uploads(self, session_id: str, turn: int) -> list[Upload]:
        """What was attached to a message, to send again. What it names with @ is read afresh."""
        from kenning.agent.mentions import find_mentions

        message = self.message(session_id, turn)
        found = []
        for part in message.parts:
            if isinstance(part, Image):
                found.append(Upload(part.label, b64decode(part.data)))
            elif isinstance(part, Text) and part.source == "attached" and not part.seen:
                text = re.sub(r"\A<attached>\n==> .*\n?|</attached>\Z", "", part.text)
                found.append(Upload(part.label, text.encode()))
        root = self._project.root
        mentions = find_mentions(shown_text(message), [root])
        named = {shown(root, one.path or root / one.written) for one in mentions}
        return [upload for upload in found if upload.name not in named]

    def message(self, session_id: str, turn: int) -> Message:
        """Also one that was rewound."""
        for logged in self._project.store.entries(session_id):
            if logged.seq == turn and isinstance(logged.entry, Message):
                return logged.entry
        raise UsageError(f"The conversation has no turn {turn}.")

    def earlier_inputs(self) -> list[str]:
        """What the user has sent in this workspace, newest first and without repeats."""
        project = self._project
        sent = project.store.user_messages(project.root, MAX_HISTORY_SESSIONS, MAX_HISTORY_INPUTS)
        return list(dict.fromkeys(filter(None, map(shown_text, sent))))

    def rename(self, session_id: str, title: str) -> str:
        if not title.strip():
            raise UsageError("The title is empty. Give it one.")
        self._project.store.rename(session_id, title := shorten(title, 200))
        return title

    def fork(self, session_id: str, before: int | None = None) -> SessionInfo:
        source = self.find(session_id)
        return self._project.store.fork(source.id, before, source.workspace)

    def export(self, session_id: str, form: Literal["jsonl", "markdown"]) -> str:
        known = self._project.settings.secrets()
        info = masked_within(self.find(session_id), known)
        entries = masked_within(self._project.store.entries(info.id), known)
        return (_markdown if form == "markdown" else as_json_lines)(info, entries)

    def import_file(self, path: Path) -> SessionInfo:
        return add_exported(self._project.store, *read_export(path), self._project.root)

    def delete(self, session_id: str) -> None:
        """Erases a session and all that was stored for it."""
        store = self._project.store
        with self._project.holding(session_id):
            for member in store.family(session_id):
                self._erase(member)
                self._chatlogs.erase(member)
                shutil.rmtree(output_folder(member), ignore_errors=True)
            store.delete(session_id)
            forget_lock(f"session-{session_id}")

    def unsent(self, session_id: str) -> Unsent:
        return Unsent(self._project.db, session_id)

    def last_outcome(self, session_id: str) -> Outcome | Literal["elsewhere"]:
        """How its last turn ended, unless another process is still at it. Not for one that is open here."""
        if outcome := self._project.store.last_outcome(session_id):
            return outcome
        try:
            with self._project.holding(session_id):
                return "done"
        except SessionBusyError:
            return "elsewhere"

    def usage(self, since: float, utc_offset: int, *, everywhere: bool) -> UsageReport:
        project = self._project
        return usage_report(project.db, since, None if everywhere else project.root, utc_offset)

    def workspaces(self) -> list[str]:
        """Those worked in lately."""
        return [path for path in recent_workspaces(self._project.db) if os.path.isdir(path)]


def _markdown(info: SessionInfo, entries: list[Logged]) -> str:
    blocks = [f"# {info.title}"]
    for event in replay(info.id, entries):
        match event:
            case TurnStarted() if event.turn:
                blocks += [
                    "## You",
                    event.text,
                    *(f"Attached: {name}" for name in event.attachments),
                ]
            case Steered():
                blocks += ["## You", event.text]
            case Replied() if event.message.text:
                blocks += ["## Kenning", event.message.text]
            case ToolStarted():
                blocks.append(f"**{event.name}**: {' '.join(event.summary.split())}")
            case ToolFinished(result=result):
                text = "".join(diff.diff for diff in result.diffs) or result.text
                blocks.append(fenced(text))
    return "\n\n".join(blocks) + "\n"
