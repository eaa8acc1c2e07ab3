"""Rebuilds another assistant's conversation as entries of Kenning's log."""

import base64
import re
import time
from contextlib import suppress
from hashlib import sha256
from typing import Any

import msgspec

from kenning.agent.transcript import TITLE_LENGTH, shown_text
from kenning.protocol.entries import Compaction, Entry, Logged
from kenning.protocol.errors import ToolError
from kenning.protocol.messages import Image, Message, Part, Source, Text, ToolCall, ToolResult, note
from kenning.protocol.words import shorten
from kenning.tools.output import MAX_RESULT_CHARACTERS
from kenning.workspace.images import load_image


def stable_id(*parts: str) -> str:
    """The same on every run, so that nothing is imported twice."""
    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:12]


class Conversation:
    def __init__(
        self, assistant: str, key: str, started_at: float, agent: str, *, is_users: bool
    ) -> None:
        """Unless `is_users`, its messages are not taken as the user's own word."""
        self.id, self.agent, self.started_at = (
            stable_id(assistant, key),
            agent,
            _dated(started_at, time.time()),
        )
        self.title = ""
        self.entries: list[Logged] = []
        self._assistant = assistant
        self._source: Source = "typed" if is_users else "template"
        self._unanswered: list[tuple[str, ToolCall]] = []  # with the id that each once had

    def user(self, text: str, at: float = 0, images: list[Part] | None = None) -> None:
        parts: list[Part] = [*([Text(text, self._source)] if text.strip() else []), *(images or [])]
        if not parts:
            return
        self.title = self.title or shorten(shown_text(Message("user", parts)), TITLE_LENGTH)
        if not self.entries:
            origin = (
                f"This conversation began in {self._assistant}. Its tools differed from yours: "
                "call only those that you have now, by their schemas."
            )
            parts.insert(0, note("imported", origin))
        self._add(Message("user", parts), at)

    def reply(
        self, text: str, at: float = 0, calls: list[tuple[str, str, Any]] | None = None
    ) -> None:
        """Each call is its id, its tool and its arguments."""
        if not (text.strip() or calls):
            return
        if not self.entries:  # providers want the user to speak first
            self._add(Message("user", [note("imported", "The start was not saved.")]), at)
        self._unanswered = [
            (
                old_id,
                ToolCall(
                    f"imported_{len(self.entries)}_{number}",
                    re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "unknown",
                    msgspec.json.encode(arguments if isinstance(arguments, dict) else {}).decode(),
                ),
            )
            for number, (old_id, name, arguments) in enumerate(calls or [])
        ]
        said: list[Part] = [Text(text)] if text.strip() else []
        parts = [*said, *(call for _, call in self._unanswered)]
        self._add(Message("assistant", parts, stop="tool_calls" if calls else "end"), at)

    def result(self, old_id: str, text: str, at: float = 0, *, is_error: bool = False) -> None:
        if not (asked := next((pair for pair in self._unanswered if pair[0] == old_id), None)):
            return
        self._unanswered.remove(asked)
        if len(text) > MAX_RESULT_CHARACTERS:
            half = MAX_RESULT_CHARACTERS // 2
            text = f"{text[:half]}\n[The middle was not imported.]\n{text[-half:]}"
        call = asked[1]
        result = ToolResult(call.id, call.name, text, is_error, summary=shorten(text, 200))
        self._add(Message("tool", [result]), at)

    def summary(self, text: str, at: float = 0) -> None:
        """It stands for all that came before."""
        self._add(Compaction([Message("user", [note("summary", text)])], 0, 0), at)

    def _add(self, entry: Entry, at: float) -> None:
        last = self.entries[-1].created_at if self.entries else self.started_at
        self.entries.append(Logged(len(self.entries) + 1, _dated(at, last), entry))


def _dated(seconds: float, otherwise: float) -> float:
    return seconds if 0 < seconds < 10**10 else otherwise


def image(data: str) -> Image | Text:
    """From base64, or a data: URL."""
    with suppress(ValueError, ToolError):
        return load_image(base64.b64decode(data.rpartition(",")[2]), "image")
    return Text("[An image could not be imported.]", "context")
