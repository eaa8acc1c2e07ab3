"""Runs another agent in a fresh context, as a part of this session's turn."""

from contextlib import aclosing
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kenning.agent.feature import Feature
from kenning.agent.prompt import offered_tools
from kenning.config.agents import Agent
from kenning.protocol.errors import ToolError, UsageError
from kenning.protocol.events import Event, StateChanged, TurnEnded, TurnStarted
from kenning.protocol.words import counted, did_you_mean, shorten
from kenning.tools.base import Grant, Output, Tool
from kenning.tools.delegate import Delegate, delegate_tool

if TYPE_CHECKING:
    from kenning.app.session import Session

MAX_DEPTH = 2


class Delegation(Feature):
    async def tools(self) -> list[Tool]:
        may_delegate = self._depth < MAX_DEPTH and self._agents
        return [delegate_tool(self._run)] if may_delegate else []

    def instructions(self) -> str:
        if "delegate" not in offered_tools(self.session):
            return ""
        names = [
            name
            if agent.path is None
            else f"{name} ({shorten(agent.fields.description or name, 200)})"
            for name, agent in self._agents.items()
        ]
        return f"Agents for delegate: {', '.join(names)}."

    @property
    def _depth(self) -> int:
        parent = self.session.parent
        return parent.shared(Delegation)._depth + 1 if parent else 0

    @property
    def _agents(self) -> dict[str, Agent]:
        agents, own = self.session.project.agents, self.session.agent
        names = list(agents) if own.fields.sub_agents is None else own.fields.sub_agents
        for name in names:
            if name not in agents:
                raise UsageError(
                    f"{own.path}: subAgents names {name!r}, which is no agent.{did_you_mean(name, agents)}"
                )
        return {name: agents[name] for name in names if not agents[name].error}

    async def _run(self, args: Delegate, grant: Grant) -> Output:
        session, agents = self.session, self._agents
        name = args.agent or (
            session.agent.name if session.agent.name in agents else next(iter(agents))
        )
        if name not in agents:
            raise ToolError(f"You cannot delegate to {name!r}. Agents: {', '.join(agents)}.")
        options = replace(
            session.options,
            agent=name,
            model=None,
            effort=session.effort,
        )
        async with type(session)(session.project, options, parent=session) as child:
            child.added_tools = session.added_tools
            child.subscribe(partial(self._forward, grant.call_id))
            unsubscribe = session.subscribe(partial(_follow_mode, child))
            try:
                async with aclosing(child.send(args.task)) as events:
                    async for event in events:
                        ended = event
            finally:
                unsubscribe()
        assert isinstance(ended, TurnEnded)
        report = ended.answer or "(It gave no report.)"
        if ended.outcome == "unverified":
            session.turn.unverified = True
            report += "\n[Its verification is failing.]"
        if ended.error:
            return Output(
                f"{name} did not finish: {ended.error}\n{ended.answer}".strip(), is_error=True
            )
        return Output(report, f"{name}: {counted(ended.steps, 'step')}")

    def _forward(self, call_id: str, event: Event) -> None:
        if not isinstance(event, TurnStarted | TurnEnded | StateChanged):
            self.session.emit(replace(event, parent_call=event.parent_call or call_id))


def _follow_mode(child: "Session", event: Event) -> None:
    """A mode that the user tightens holds at once for the tasks under way."""
    if isinstance(event, StateChanged) and child.context.gate.mode != child.mode:
        child.refresh()
        child.emit(StateChanged())
