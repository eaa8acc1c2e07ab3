"""Runs `verify` before a turn that changed files may end."""

from typing import TYPE_CHECKING

from kenning.agent.feature import Feature
from kenning.agent.own_calls import own_command
from kenning.protocol.errors import ToolError
from kenning.protocol.events import Notice, Verified
from kenning.protocol.messages import Message, Text, note
from kenning.tools.base import Output

if TYPE_CHECKING:
    from kenning.app.session import Session

MAX_REPAIRS = 3
TIMEOUT_SECONDS = 900


class Verification(Feature):
    def __init__(self, session: "Session") -> None:
        super().__init__(session)
        self._failures = 0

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


async def _run(session: "Session", line: str) -> Output:
    """In `auto` it is sandboxed like the model's own commands, since it runs the model's code."""
    async with own_command(session, line, TIMEOUT_SECONDS) as (action, grant):
        try:
            return await action.run(grant)
        except ToolError as error:
            return Output(str(error), is_error=True)
