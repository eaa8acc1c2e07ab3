"""Commands about conversations: starting, finding, copying and leaving them."""

import os
from pathlib import Path
from typing import Literal

from kenning.agent.feature import SlashCommand
from kenning.app.commands.base import CoreCommands
from kenning.protocol.errors import UsageError
from kenning.protocol.events import ActionRequested, Choice, StateChanged
from kenning.protocol.messages import Message
from kenning.protocol.words import local_time
from kenning.workspace.paths import existing_folder
from kenning.workspace.textfiles import write_all

_USAGE = "new | list | resume [ID] | fork | rename TITLE | export [FILE] | delete [ID]"
LISTED = 20


class ConversationCommands(CoreCommands):
    def commands(self) -> list[SlashCommand]:
        return [
            SlashCommand(
                "session",
                "Start, list, resume, fork, rename, export or delete a conversation",
                self._session,
                "[new|list|resume|fork|rename|export|delete]",
            ),
            SlashCommand("resume", "Go back to an earlier conversation", self._resume, "[ID]"),
            SlashCommand(
                "workspace", "Show the workspace, or move to another", self._workspace, "[DIR]"
            ),
            SlashCommand("copy", "Copy the last reply", self._copy),
            SlashCommand("clear", "Clear the screen, and start with a fresh context", self._clear),
            SlashCommand("quit", "Leave", self._quit),
        ]

    async def _session(self, arguments: str) -> None:
        action, _, rest = arguments.partition(" ")
        conversations, rest = self.project.conversations, rest.strip()
        if action in ("fork", "rename", "export") and not self.context.conversation.is_saved:
            raise UsageError("This conversation is empty so far.")
        match action:
            case "new":
                self.context.emit(ActionRequested("open_session"))
            case "" | "list":
                rows = [
                    [
                        f"{s.id}*" if s.id == self.context.id else s.id,
                        local_time(s.updated_at),
                        s.title,
                    ]
                    for s in conversations.recent(limit=LISTED)
                ]
                self.show(
                    "" if rows else "No conversations here yet.", ["ID", "Updated", "Title"], rows
                )
            case "resume":
                await self._resume(rest)
            case "fork":
                self.context.emit(
                    ActionRequested("open_session", conversations.fork(self.context.id).id)
                )
            case "rename" if rest:
                title = conversations.rename(self.context.id, rest)
                self.context.emit(StateChanged())
                self.show(f"Renamed to: {title}")
            case "delete":
                await self._delete(rest)
            case "export":
                self._export(
                    self.project.root / os.path.expanduser(rest or f"session-{self.context.id}.md")
                )
            case _:
                raise UsageError(f"Usage: /session {_USAGE}")

    async def _resume(self, wanted: str) -> None:
        if wanted := wanted or await self._pick_another("Which conversation?"):
            found = self.project.conversations.find(wanted).id
            if found != self.context.id:
                self.context.emit(ActionRequested("open_session", found))

    async def _delete(self, wanted: str) -> None:
        context = self.context
        if not (wanted or context.caller.can_ask):
            raise UsageError("Give the id of another conversation. /session list shows them.")
        if not (wanted := wanted or await self._pick_another("Erase which conversation?")):
            return
        info = self.project.conversations.find(wanted)
        if info.id == context.id:
            raise UsageError(
                "That is this conversation. Start or load another, and then delete it."
            )
        choices = [Choice("yes", "Erase it"), Choice("no", "Keep it")]
        answer = await context.ask("confirm", f"Erase {info.title!r}?", choices)
        if answer.choice == "yes" or not context.caller.can_ask:
            self.project.conversations.delete(info.id)
            self.show(f"Erased {info.id}.")

    async def _pick_another(self, question: str) -> str:
        others = [
            i for i in self.project.conversations.recent(limit=LISTED) if i.id != self.context.id
        ]
        if not others:
            raise UsageError("There is no other conversation here.")
        choices = [
            Choice(info.id, f"{local_time(info.updated_at)}  {info.title}") for info in others
        ]
        return await self.context.pick(question, choices)

    def _export(self, path: Path) -> None:
        if path.exists():
            raise UsageError(f"{path} exists already. Name another file.")
        form: Literal["jsonl", "markdown"] = "jsonl" if path.suffix == ".jsonl" else "markdown"
        text = self.project.conversations.export(self.context.id, form)
        write_all({path: text.encode()})
        self.show(f"Wrote {path}")

    async def _workspace(self, folder: str) -> None:
        root = self.project.root
        if folder:
            self.context.emit(
                ActionRequested(
                    "open_workspace",
                    str(existing_folder(root / os.path.expanduser(folder.strip("'\"")))),
                )
            )
        else:
            self.show(str(root))

    async def _copy(self, _: str) -> None:
        entries = (logged.entry for logged in reversed(self.context.conversation.entries))
        text = next(
            (
                e.text
                for e in entries
                if isinstance(e, Message) and e.role == "assistant" and e.text
            ),
            "",
        )
        if not text:
            raise UsageError("There is no reply to copy yet.")
        self.context.emit(ActionRequested("copy", text))

    async def _clear(self, _: str) -> None:
        self.context.emit(ActionRequested("clear"))

    async def _quit(self, _: str) -> None:
        self.context.emit(ActionRequested("quit"))
