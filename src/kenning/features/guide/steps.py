"""Asks the model and makes calls on its behalf, leaving a conversation like any other."""

import json
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from kenning.agent.context import Context
from kenning.agent.replies import save_reply
from kenning.models.request import Request
from kenning.protocol.effects import Run, Write
from kenning.protocol.events import Event, ReplyDiscarded, TextDelta
from kenning.protocol.messages import Message, Text, ToolCall, ToolResult, Usage

HELP_SECONDS = 30


class Steps:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._usage: Usage | None = None  # of the requests that no saved reply accounts for yet

    async def ask(self, request: Request, *, aloud: bool = False) -> str:
        """The user sees the reply as it comes only if it is `aloud`."""

        def emit(event: Event) -> None:
            if aloud or not isinstance(event, TextDelta | ReplyDiscarded):
                self._context.emit(event)

        self._context.check_limits()
        reply = await self._context.model.complete(request, emit)
        if reply.usage:
            self._usage = (self._usage or Usage()) + reply.usage
        return reply.text

    async def call(self, name: str, **arguments: object) -> ToolResult:
        return (await self.call_each(name, [arguments]))[0]

    async def call_each(self, name: str, each: Sequence[dict[str, Any]]) -> list[ToolResult]:
        """Through the gate, hooks and undo, as if the model had made these calls."""
        context = self._context
        context.check_limits()
        calls = [ToolCall("", name, json.dumps(given, ensure_ascii=False)) for given in each]
        reply = self._save(Message("assistant", [*calls], stop="tool_calls"))
        context.count_step(reply)
        return await context.run_calls(reply.calls)

    def is_free(self, command: str) -> bool:
        """Whether it would run with no question."""
        context = self._context
        can_run = bool(command) and "command" in context.tools
        return can_run and context.gate.judge([Run(command)]).outcome == "allow"

    def may_write(self, path: str) -> bool:
        """With no question."""
        return self._context.gate.judge([Write(self._context.resolve(path))]).outcome == "allow"

    async def run_if_free(self, command: str) -> str:
        """What it prints. It is only a help, so it is never worth a question."""
        if not self.is_free(command):
            return ""
        return (await self.call("command", command=command, timeout=HELP_SECONDS)).text

    def say(self, text: str, *, is_shown: bool = False) -> Message:
        """The reply that ends the work."""
        if not is_shown:
            self._context.emit(TextDelta(text))
        return self._save(Message("assistant", [Text(text)], stop="end"))

    def _save(self, reply: Message) -> Message:
        usage, self._usage = self._usage, None
        return save_reply(
            self._context, replace(reply, model=self._context.model.name, usage=usage)
        )
