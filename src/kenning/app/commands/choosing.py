"""Commands that choose how the session works: agent, model, effort, mode and tools."""

from typing import TYPE_CHECKING, TypeVar

from kenning.agent.prompt import gather_tools
from kenning.app.commands.base import pick, slash
from kenning.app.model_menu import model_choices
from kenning.app.status import status_of
from kenning.config.schema import EFFORTS
from kenning.protocol.effects import MODES
from kenning.protocol.errors import UsageError
from kenning.protocol.events import Choice, CommandOutput, StateChanged
from kenning.protocol.words import did_you_mean, shorten
from kenning.tools.plan import format_plan

if TYPE_CHECKING:
    from kenning.app.session import Session

Word = TypeVar("Word", bound=str)

MODE_HELP = {
    "plan": "reads only, and ends with a plan",
    "ask": "asks before anything but reading",
    "smart": "also runs read-only commands",
    "auto": "also edits, and runs commands in the sandbox",
}


@slash("agents", "List the agents")
async def _agents(session: "Session", _: str) -> None:
    rows = [
        [
            f"{number}{'*' * (name == session.agent.name)}",
            name,
            agent.origin,
            agent.error or agent.fields.description,
        ]
        for number, (name, agent) in enumerate(session.project.agents.items(), 1)
    ]
    session.emit(CommandOutput(columns=["#", "Agent", "From", "What it is for"], rows=rows))


@slash("switch", "Change to another agent", "[number or name]")
async def _switch(session: "Session", wanted: str) -> None:
    agents = session.project.agents
    choices = [
        Choice(name, f"{name}: {agent.fields.description}") for name, agent in agents.items()
    ]
    if wanted := wanted or await pick(session, "Which agent?", choices):
        by_number = {str(number): name for number, name in enumerate(agents, 1)}
        session.set_agent(wanted if wanted in agents else by_number.get(wanted, wanted))
    session.emit(CommandOutput(f"Agent: {session.agent.name}"))


@slash(
    "model", "Show or change this session's model", "[model or tier]", ("fast", "balanced", "deep")
)
async def _model(session: "Session", wanted: str) -> None:
    if not wanted and session.questions.can_ask:
        choices = await model_choices(session.project.settings)
        wanted = await pick(
            session, f"Which model? It is {status_of(session).model or 'not set'} now.", choices
        )
    if wanted:
        session.set_model(wanted)
    session.emit(CommandOutput(f"Model: {session.models.next_name}"))


@slash("effort", "Show or change how hard the model reasons", "[level]", (*EFFORTS, "default"))
async def _effort(session: "Session", wanted: str) -> None:
    if wanted:
        session.effort = None if wanted == "default" else _one_of(wanted, EFFORTS, "effort")
        session.emit(StateChanged())
    session.emit(
        CommandOutput(
            f"Effort: {session.effort or 'default'} (one of {', '.join(EFFORTS)}, default)"
        )
    )


@slash("mode", "Show or change what runs without asking", "[mode]", tuple(MODE_HELP))
async def _mode(session: "Session", wanted: str) -> None:
    choices = [Choice(mode, f"{mode}: {meaning}") for mode, meaning in MODE_HELP.items()]
    if wanted := wanted or await pick(session, f"Which mode? It is {session.mode} now.", choices):
        session.pick_mode(_one_of(wanted, MODES, "mode"))
    limit = (
        f" (the agent {session.agent.name} allows no more)"
        if wanted and session.mode != wanted
        else ""
    )
    session.emit(CommandOutput(f"Mode: {session.mode}{limit}"))


@slash(
    "agentic",
    "Turn tools on or off, set the step limit, or see the plan",
    "[on|off|steps N|plan]",
    ("on", "off", "steps", "plan"),
)
async def _agentic(session: "Session", arguments: str) -> None:
    match arguments.split():
        case ["on" | "off" as switch]:
            session.tools_enabled = switch == "on"
        case ["steps", number] | [number] if number.isdecimal() and int(number) > 0:
            session.max_steps = int(number)
        case [] | ["plan" | "status"]:
            pass
        case _:
            raise UsageError("Usage: /agentic [on | off | steps N | plan]")
    state = f"Tools are {'on' if session.tools_enabled else 'off'}. A turn stops after {session.max_steps} steps."
    session.emit(
        CommandOutput(
            f"{state}\n{format_plan(session.conversation.plan) or 'There is no plan yet.'}"
        )
    )


@slash("tools", "List the tools that the model can call")
async def _tools(session: "Session", _: str) -> None:
    rows = [
        [name, shorten(tool.spec.description, 100)]
        for name, tool in (await gather_tools(session)).items()
    ]
    session.emit(
        CommandOutput(
            "" if rows else "Tools are off. /agentic on restores them.",
            ["Tool", "What it does"],
            rows,
        )
    )


def _one_of(word: str, known: tuple[Word, ...], what: str) -> Word:
    for candidate in known:
        if candidate == word.lower():
            return candidate
    raise UsageError(
        f"There is no {what} {word!r}.{did_you_mean(word, known)} Choose from: {', '.join(known)}."
    )


COMMANDS = [_agents, _switch, _model, _effort, _mode, _agentic, _tools]
