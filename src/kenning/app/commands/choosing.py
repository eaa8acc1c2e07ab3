"""Commands that choose how the session works: agent, model, effort, mode, rules and tools."""

from typing import TypeVar

from kenning.agent.feature import SlashCommand
from kenning.agent.prompt import gather_tools
from kenning.app.commands.base import CoreCommands
from kenning.app.status import status_of
from kenning.permissions.saved import DECISIONS, prefer_sandbox
from kenning.protocol.effects import MODE_HELP, MODES
from kenning.protocol.errors import UsageError
from kenning.protocol.events import Choice, CommandOutput
from kenning.protocol.messages import format_plan
from kenning.protocol.options import EFFORTS
from kenning.protocol.tool_words import TOOL_WORDS
from kenning.protocol.words import did_you_mean, shorten

_RULES_USAGE = "[list | add allow|ask|deny RULE | remove RULE]"
Word = TypeVar("Word", bound=str)


class Choosing(CoreCommands):
    def commands(self) -> list[SlashCommand]:
        return [
            SlashCommand("agents", "List the agents", self._agents),
            SlashCommand("switch", "Change to another agent", self._switch, "[NUMBER|NAME]"),
            SlashCommand(
                "model",
                "Show or change this session's model",
                self._model,
                "[MODEL|fast|balanced|deep]",
            ),
            SlashCommand(
                "effort",
                "Show or change how hard the model reasons",
                self._effort,
                "[low|medium|high|max|default]",
            ),
            SlashCommand(
                "mode",
                "Show or change what runs without asking",
                self._mode,
                "[plan|ask|smart|auto]",
            ),
            SlashCommand(
                "agentic",
                "Turn tools on or off, set the step limit, or see the plan",
                self._agentic,
                "[on|off|steps N|plan]",
            ),
            SlashCommand(
                "permissions", "List, add or remove rules", self._permissions, _RULES_USAGE
            ),
            SlashCommand("tools", "List what the model can do", self._tools, "[names]"),
        ]

    async def _agents(self, _: str) -> None:
        rows = [
            [
                f"{number}*" if name == self.context.agent.name else str(number),
                name,
                agent.origin,
                agent.error or agent.fields.description,
            ]
            for number, (name, agent) in enumerate(self.project.agents.items(), 1)
        ]
        self.show(columns=["#", "Agent", "From", "What it is for"], rows=rows)

    async def _switch(self, wanted: str) -> None:
        agents = self.project.agents
        choices = [
            Choice(name, f"{name}: {agent.fields.description}") for name, agent in agents.items()
        ]
        if wanted := wanted or await self.context.pick("Which agent?", choices):
            by_number = {str(number): name for number, name in enumerate(agents, 1)}
            self.context.choose(agent=wanted if wanted in agents else by_number.get(wanted, wanted))
        self.show(f"Agent: {self.context.agent.name}")

    async def _model(self, wanted: str) -> None:
        if not wanted and self.context.caller.can_ask:
            wanted = await self._pick_model()
        if wanted:
            self.context.choose(model=wanted)
        self.show(f"Model: {self.context.choices.endpoint().name}")

    async def _pick_model(self) -> str:
        """The first choice changes nothing, so that a stray Enter starts no download."""
        current = status_of(self.context).model
        ready, downloads = await self.project.models.menu()
        stay = Choice(current, f"{current}  in use") if current else Choice("no", "None for now")
        others = [choice for choice in [*ready, *downloads] if choice.value != current]
        picked = await self.context.pick("Which model for this session?", [stay, *others])
        return "" if picked == current else picked

    async def _effort(self, wanted: str) -> None:
        if wanted:
            effort = None if wanted == "default" else _one_of(wanted, EFFORTS, "effort")
            self.context.choose(effort=effort or "default")
        self.show(
            f"Effort: {self.context.choices.effort or 'default'} (one of {', '.join(EFFORTS)}, default)"
        )

    async def _mode(self, wanted: str) -> None:
        choices = [
            Choice(mode, f"{mode}: {MODE_HELP[mode]}") for mode in self.context.choices.modes
        ]
        if wanted := wanted.lower() or await self.context.pick(
            f"Which mode? It is {self.context.mode} now.", choices
        ):
            self.context.choose(mode=_one_of(wanted, MODES, "mode"))
            if wanted == "smart":
                prefer_sandbox(self.project.root, False)
        limit = (
            f" (the agent {self.context.agent.name} allows no more)"
            if wanted and self.context.mode != wanted
            else ""
        )
        self.show(f"Mode: {self.context.mode}{limit}")

    async def _agentic(self, arguments: str) -> None:
        match arguments.split():
            case ["on" | "off" as switch]:
                self.context.choose(tools=switch == "on")
            case ["steps", number] | [number] if number.isdecimal() and int(number) > 0:
                self.context.choose(max_steps=int(number))
            case [] | ["plan" | "status"]:
                pass
            case _:
                raise UsageError("Usage: /agentic [on | off | steps N | plan]")
        choices = self.context.choices
        tools = "on" if choices.tools_enabled else "off"
        state = f"Tools are {tools}. A turn stops after {choices.max_steps} steps."
        self.show(
            f"{state}\n{format_plan(self.context.conversation.plan) or 'There is no plan yet.'}"
        )

    async def _tools(self, wanted: str) -> None:
        if wanted not in ("", "names", "list"):
            raise UsageError("Usage: /tools [names]")
        abilities = {
            name: TOOL_WORDS[name].ability
            if name in TOOL_WORDS
            else f"use {name}: {shorten(tool.spec.description, 100)}"
            for name, tool in (await gather_tools(self.context, self.features)).items()
        }
        if not abilities:
            self.show("Tools are off. /agentic on restores them.")
        elif wanted == "names":
            self.show(columns=["Name", "Lets the model"], rows=list(map(list, abilities.items())))
        else:
            lines = [
                "The model can:",
                *(f"  {ability}" for ability in abilities.values()),
                "/mode and /permissions decide when it asks you first.",
                "/tools names shows what agents and hooks call these.",
            ]
            self.show("\n".join(lines))

    async def _permissions(self, arguments: str) -> None:
        rules = self.project.rules
        action, rest = _first_word(arguments)
        decision, rule = _first_word(rest)
        if action in ("", "list"):
            self.context.emit(self._listing())
        elif action == "add" and decision in DECISIONS:
            self.show(f"Saved: {decision} {rules.add(decision, rule)}")
        elif action == "remove" and rest:
            rules.remove(rest)
            self.show(f"Removed {rest}")
        else:
            raise UsageError(f"Usage: /permissions {_RULES_USAGE}")

    def _listing(self) -> CommandOutput:
        listed = self.project.rules.in_force()
        rows = [
            *([entry.decision, entry.rule, entry.source] for entry in listed),
            *(["allow", rule, "--allow"] for rule in self.context.choices.options.allow),
            *(["deny", str(g.rule), f'you said "{g.words}"'] for g in self.context.gate.guards()),
        ]
        if not rows:
            return CommandOutput(
                f"Mode: {self.context.mode}. No rules. /permissions {_RULES_USAGE}"
            )
        return CommandOutput(f"Mode: {self.context.mode}", ["Decision", "Rule", "Source"], rows)


def _first_word(text: str) -> tuple[str, str]:
    word, _, rest = text.partition(" ")
    return word, rest.strip()


def _one_of(word: str, known: tuple[Word, ...], what: str) -> Word:
    for candidate in known:
        if candidate == word.lower():
            return candidate
    raise UsageError(
        f"There is no {what} {word!r}.{did_you_mean(word, known)} Choose from: {', '.join(known)}."
    )
