"""Runs `verify` before a turn that changed files may end."""

from kenning.agent.context import Context
from kenning.agent.feature import Feature
from kenning.protocol.errors import ToolError
from kenning.protocol.events import Notice, Verified
from kenning.protocol.messages import Message, Text, note
from kenning.tools.base import Output

MAX_REPAIRS = 3
TIMEOUT_SECONDS = 900


class Verification(Feature):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._failures = 0

    async def review(self, reply: Message) -> Text | None:
        context = self.context
        # The project's check is for the whole turn, so a delegated agent runs only its own.
        command = context.agent.fields.verify or (
            not context.is_delegate and context.settings.config.verify
        )
        if not command or not context.turn.changed_files:
            return None
        context.emit(Notice(f"Verifying: {command}"))
        result = await _run(context, command)
        context.emit(Verified(command, not result.is_error, result.text))
        context.turn.unverified = result.is_error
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


async def _run(context: Context, line: str) -> Output:
    """Runs the check. In `auto` it is sandboxed, since it runs the model's code."""
    async with context.own_command(line, TIMEOUT_SECONDS) as (action, grant):
        try:
            return await action.run(grant)
        except ToolError as error:
            return Output(str(error), is_error=True)
