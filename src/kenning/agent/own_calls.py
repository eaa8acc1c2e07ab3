"""Commands that come from the settings, not from the model."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kenning.agent.feature import Call
from kenning.features.undo.feature import Undo
from kenning.protocol.messages import ToolResult
from kenning.tools.base import Action, Grant
from kenning.tools.command import command

if TYPE_CHECKING:
    from kenning.app.session import Session


@asynccontextmanager
async def own_command(
    session: "Session", line: str, seconds: int
) -> AsyncIterator[tuple[Action, Grant]]:
    """The command, cleared to run unasked. Undo covers whatever changes within the block."""
    arguments, call_id = {"command": line, "timeout": seconds}, f"own_{os.urandom(4).hex()}"
    call = Call(call_id, command.name, arguments, command.prepare(arguments, session.context))
    verdict = replace(session.context.gate.judge(call.action.effects), outcome="allow")
    grant = Grant(
        call_id,
        verdict,
        progress=lambda _: None,
        request=lambda effects, what: session.gatekeeper.authorize(
            call_id, call.name, what, effects
        ),
    )
    undo = session.shared(Undo)
    await undo.before_call(call, verdict)
    try:
        yield call.action, grant
    finally:
        await undo.after_call(call, ToolResult(call_id, call.name, ""))
