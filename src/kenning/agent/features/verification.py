"""Runs `verify` before a turn that changed files may end."""

import os
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kenning.agent.features.base import Call, Feature
from kenning.agent.features.undo import Undo
from kenning.protocol.errors import ToolError
from kenning.protocol.events import Notice, Verified
from kenning.protocol.messages import Message, Text, ToolResult, note
from kenning.tools.base import Grant
from kenning.tools.command import command as command_tool

if TYPE_CHECKING:
    from kenning.agent.session import Session

MAX_REPAIRS = 3
TIMEOUT_SECONDS = 900


class Verification(Feature):
    def __init__(self, session: "Session") -> None:
        super().__init__(session)
        self._failures = 0

    async def after_call(self, call: Call, result: ToolResult) -> list[Text]:
        if result.diffs or (call.name == "delete_files" and not result.is_error):
            self.session.turn.changed_files = self.session.top.turn.changed_files = True
        return []

    async def review(self, reply: Message) -> Text | None:
        session = self.session
        # The project's check is for the whole turn, so a delegated agent runs only its own.
        command = session.agent.fields.verify or (
            session.parent is None and session.project.settings.config.verify
        )
        if not command or not session.turn.changed_files:
            return None
        session.emit(Notice(f"Verifying: {command}"))
        result = await _run(session, command)
        session.emit(Verified(command, not result.is_error, result.text))
        session.turn.unverified = result.is_error
        self._failures += result.is_error
        if not result.is_error or self._failures > MAX_REPAIRS:
            return None
        return note(
            "verification",
            f"`{command}` failed (try {self._failures} of {MAX_REPAIRS}). Fix the cause. If your "
            f"change is not the cause, or you cannot fix it, say so plainly.\n\n{result.text}",
        )

    async def end_turn(self) -> None:
        self._failures = 0


async def _run(session: "Session", line: str) -> ToolResult:
    """Unasked, but sandboxed and checkpointed like the model's commands: it runs the model's code."""
    arguments, call_id = {"command": line, "timeout": TIMEOUT_SECONDS}, f"own_{os.urandom(4).hex()}"
    call = Call(
        call_id, command_tool.name, arguments, command_tool.prepare(arguments, session.context)
    )
    verdict = replace(session.context.gate.judge(call.action.effects), outcome="allow")
    undo, result = session.shared(Undo), ToolResult(call_id, call.name, "", is_error=True)
    request = partial(session.gatekeeper.authorize, call_id, call.name)
    await undo.before_call(call, verdict)
    try:
        output = await call.action.run(
            Grant(call_id, verdict, lambda _: None, lambda effects, what: request(what, effects))
        )
        result = replace(result, text=output.text, is_error=output.is_error)
    except ToolError as error:
        result = replace(result, text=str(error))
    finally:
        await undo.after_call(call, result)
    return result
