"""A session's state, for status lines and inspectors."""

from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from kenning.agent.history import message_tokens
from kenning.agent.prompt import build_setup, gather_tools
from kenning.config.schema import Effort
from kenning.protocol.effects import Mode
from kenning.protocol.errors import UsageError
from kenning.protocol.messages import Message, PlanStep, Text, ToolSpec, Usage, estimate_tokens
from kenning.workspace.git import current_branch

if TYPE_CHECKING:
    from kenning.app.session import Session


class Status(Struct, frozen=True):
    session_id: str
    project: str
    workspace: str
    branch: str
    agent: str
    model: str  # empty if it cannot be resolved; `model_problem` then says why
    model_problem: str
    mode: Mode
    effort: Effort | None
    busy: bool
    context_tokens: int
    context_window: int
    usage: Usage
    plan: list[PlanStep]


class ContextReport(Struct, frozen=True):
    """The next request, and what fills it."""

    window: int
    tokens: int
    shares: dict[str, int]  # estimated tokens
    system: str
    tools: list[ToolSpec]
    messages: list[Message]


def status_of(session: "Session") -> Status:
    """Cheap enough for a status line."""
    try:
        model, problem, window = session.model.name, "", session.window
    except UsageError as error:
        model, problem, window = "", str(error), 0
    project, conversation = session.project, session.conversation
    return Status(
        session.id,
        project.name,
        str(project.root),
        current_branch(project.root),
        session.agent.name,
        model,
        problem,
        session.mode,
        session.effort,
        session.is_busy,
        conversation.tokens,
        window,
        conversation.usage,
        conversation.plan,
    )


async def context_report(session: "Session") -> ContextReport:
    setup = session.conversation.setup
    if setup is None:
        session.tools = await gather_tools(session)
        setup = build_setup(session)
    messages = session.conversation.so_far
    shares = {
        "system prompt": estimate_tokens(setup.system),
        "tools": estimate_tokens(msgspec.json.encode(setup.tools).decode()),
        **dict.fromkeys(("notes and knowledge", "your messages", "replies", "tool results"), 0),
    }
    for message in messages:
        added = sum(
            estimate_tokens(p.text)
            for p in message.parts
            if isinstance(p, Text) and p.source == "context"
        )
        share = {"user": "your messages", "assistant": "replies", "tool": "tool results"}[
            message.role
        ]
        shares["notes and knowledge"] += added
        shares[share] += message_tokens(message) - added
    tokens = session.conversation.tokens or sum(shares.values())
    return ContextReport(session.window, tokens, shares, setup.system, setup.tools, messages)
