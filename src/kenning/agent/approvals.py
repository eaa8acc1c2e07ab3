"""Sets up a session's gate, and puts its questions to the user."""

import asyncio
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from kenning.agent.choices import Choices
from kenning.agent.project_state import ProjectState
from kenning.agent.questions import Questions
from kenning.config.schema import Permissions
from kenning.permissions.gate import Gate, Guard, Verdict
from kenning.permissions.path_patterns import is_unanchored
from kenning.permissions.places import Places
from kenning.permissions.rules import Rule, parse_rule
from kenning.permissions.saved import add_rule, prefer_sandbox, saved_rules
from kenning.protocol.effects import Connect, Effect, Read, Run, Write
from kenning.protocol.errors import RefusedError, ToolError
from kenning.protocol.events import Answer, ApprovalRequested, Choice, Emit, Notice, new_question_id
from kenning.protocol.messages import FileDiff
from kenning.protocol.tool_words import verb_for
from kenning.protocol.words import shorten, valid_unicode
from kenning.tools.base import ToolContext
from kenning.workspace.sandbox import sandbox_problem


@dataclass
class _User:
    """The one person who answers for a session and for all that it delegates."""

    choices: Choices
    questions: Questions
    emit: Emit
    choose: Callable[..., None]
    agreed: list[Rule] = field(default_factory=list)  # until the session ends
    connections: list[Rule] = field(default_factory=list)  # the same, but for commands alone
    turn_to_ask: asyncio.Lock = field(default_factory=asyncio.Lock)
    was_missed: bool = False  # in this turn, a call needed them and they were not there


class Approvals:
    def __init__(
        self,
        project: ProjectState,
        choices: Choices,
        tools: ToolContext,
        questions: Questions,
        choose: Callable[..., None],
        delegator: "Approvals | None",
    ) -> None:
        self._project, self._choices, self._tools = project, choices, tools
        self.user: _User = (
            delegator.user if delegator else _User(choices, questions, tools.emit, choose)
        )
        self.guard_sources: list[Callable[[], list[Guard]]] = (
            [delegator.guards] if delegator else []
        )
        self._gate: tuple[object, Gate] | None = None  # with what it was built from
        self._saved: Permissions | None = None

    @property
    def gate(self) -> Gate:
        """For the mode and the settings as they are now."""
        project, choices, all_edits = self._project, self._choices, self.user.choices.all_edits
        basis = choices.mode, all_edits, project.settings, self._saved, len(self.user.agreed)
        if self._gate is None or self._gate[0] != basis:
            given, saved = project.settings.config.permissions, saved_rules(project.root)
            tools, claudes = self._tools, project.settings.claude.permissions
            # In Claude Code an allowed command stays in the sandbox. Here it would leave.
            wide = ("command(", "fetch(*)") if choices.mode == "auto" else ()
            claudes_allow = [rule for rule in claudes.allow if not rule.startswith(wide)]
            scratch = tools.sandbox.scratch if choices.mode in ("auto", "plan") else None
            gate = Gate(
                Places(
                    tools.root,
                    choices.add_dirs,
                    [tools.output_folder, *tools.forked_outputs],
                    project.settings,
                    scratch,
                ),
                choices.mode,
                [
                    *_parsed([*given.allow, *saved.allow, *claudes_allow]),
                    *choices.allow,
                    *self.user.agreed,
                ],
                _parsed([*given.ask, *saved.ask, *claudes.ask]),
                _parsed([*given.deny, *saved.deny, *claudes.deny]),
                self.guards,
                lambda: self._tools.env,
                all_edits,
                self.user.connections,
            )
            self._gate = basis, gate
        return self._gate[1]

    def guards(self) -> list[Guard]:
        return list(dict.fromkeys(guard for source in self.guard_sources for guard in source()))

    def allow(self, rule: Rule, *, lasting: bool) -> None:
        """On the user's word: in this project, or until the session ends."""
        if lasting:
            add_rule(self._project.root, "allow", str(rule))
            self._saved = saved_rules(self._project.root)
        else:
            self.user.agreed.append(rule)

    async def authorize(
        self,
        call_id: str,
        tool: str,
        summary: str,
        effects: Sequence[Effect],
        preview: Callable[[], list[FileDiff]] = list,
    ) -> Verdict:
        """Returns if the call may run, and raises RefusedError if not."""
        verdict = await self._judge(effects)
        if verdict.outcome == "allow":
            return verdict
        is_connection = any(isinstance(effect, Connect) for effect in effects)
        tool = "network" if is_connection else tool
        if not self.user.questions.can_ask:
            raise self._unasked(
                f"{'Connect to' if is_connection else verb_for(tool)} {summary}", verdict
            )
        must_wait = self.user.turn_to_ask.locked()
        async with self.user.turn_to_ask:
            # The answer to an earlier question may have settled this one.
            if must_wait and (verdict := await self._judge(effects)).outcome == "allow":
                return verdict
            if self._project.caller.is_model:
                verdict = replace(verdict, rules=[])  # only the user saves one
            question = ApprovalRequested(
                new_question_id(),
                call_id,
                tool,
                summary,
                valid_unicode(verdict.reason),
                _choices(verdict, is_connection) + await self._offer_of_sandbox(effects),
                next((effect.command for effect in effects if isinstance(effect, Run)), ""),
                self._diffs(effects, preview),
                [str(rule) for rule in _savable(verdict)],
            )
            answer = await self.user.questions.ask(question, self._tools.emit)
            self._apply(answer, verdict)
            if answer.choice == "yes" and is_connection:
                self.user.connections += verdict.rules
        if answer.choice == "sandbox":
            return await self.authorize(call_id, tool, summary, effects, preview)
        # The question may have waited for long, and a rule added meanwhile holds.
        if not any(isinstance(effect, Run) for effect in effects):
            await self._judge(effects)
        return replace(verdict, outcome="allow", sandboxed=verdict.read_only)

    async def _offer_of_sandbox(self, effects: Sequence[Effect]) -> list[Choice]:
        """In the default mode, for a call that `auto` would not ask about."""
        if self._choices.mode != "smart" or not self._choices.can_enter_auto:
            return []
        if not all(isinstance(effect, Read | Write | Run) for effect in effects):
            return []
        guards = self.guards()
        in_auto = replace(self.gate, mode="auto", guards=lambda: guards)
        fits = await asyncio.to_thread(
            lambda: not sandbox_problem() and in_auto.judge(effects).outcome == "allow"
        )
        return (
            [Choice("sandbox", "Work in the sandbox in this project from now on")] if fits else []
        )

    async def _judge(self, effects: Sequence[Effect]) -> Verdict:
        """The gate's verdict. Raises RefusedError if it denies."""
        if not effects:
            return Verdict("allow")
        self._saved = saved_rules(self._project.root)  # any process may have changed them
        gate = self.gate
        if any(isinstance(effect, Run) for effect in effects):
            guards = self.guards()  # on this thread, whose connection is open
            verdict = await asyncio.to_thread(replace(gate, guards=lambda: guards).judge, effects)
        else:
            verdict = gate.judge(effects)
        if verdict.outcome == "deny":
            raise RefusedError(f"Refused: {verdict.reason}.")
        return verdict

    def _unasked(self, call: str, verdict: Verdict) -> RefusedError:
        ways = [" ".join(f"--allow {shlex.quote(str(rule))}" for rule in verdict.rules)]
        ways += ["--mode auto"] if verdict.is_plain_edit else []
        remedy = f"Allow it with {' or '.join(ways)}" if verdict.rules else "Run it in a terminal."
        text = f"Refused “{shorten(call.strip(), 100)}”: {verdict.reason}, and nobody could be asked. {remedy}"
        self.user.emit(Notice(valid_unicode(text), "warning"))
        self.user.was_missed = True
        return RefusedError(
            f"Refused: this needs approval ({verdict.reason}), and nobody is there to ask."
        )

    def _diffs(
        self, effects: Sequence[Effect], preview: Callable[[], list[FileDiff]]
    ) -> list[FileDiff]:
        try:
            return preview()
        except (ToolError, OSError):
            # The error may quote the file, so the model gets it only if it may read the file.
            reads = [effect for effect in effects if isinstance(effect, Read)]
            if self.gate.judge(reads).outcome == "allow":
                raise
            return []

    def _apply(self, answer: Answer, verdict: Verdict) -> None:
        root = self._project.root
        for rule in _savable(verdict):
            if answer.choice == "always":
                self.allow(rule, lasting=True)
            elif answer.choice == "everywhere":
                self._project.set_rule("allow", str(rule), is_global=True, keep=True)
            elif answer.choice == "never":
                add_rule(root, "deny", str(_anchored(rule)))
        if answer.choice == "all_edits":
            self.user.choices.change(all_edits=True)
        if answer.choice == "sandbox":
            prefer_sandbox(root, True)
            self._project.reload()
            self.user.choose(mode="auto")
            self.user.emit(Notice("This project now starts in auto. `/mode smart` ends that."))
        if answer.choice in ("no", "never"):
            extent = "this call" if answer.choice == "no" else "this call, now and in future"
            raise RefusedError(f"The user refused {extent}. {answer.reason}".strip(), answer.reason)


def _parsed(texts: Sequence[str]) -> list[Rule]:
    return [parse_rule(text) for text in texts]


def _savable(verdict: Verdict) -> list[Rule]:
    is_text = all(valid_unicode(rule.pattern) == rule.pattern for rule in verdict.rules)
    return verdict.rules if is_text else []


def _anchored(rule: Rule) -> Rule:
    """The rule for this one file. In a deny rule, a bare name would match in every folder."""
    is_bare = rule.kind in ("read", "edit") and is_unanchored(rule.pattern)
    return Rule(rule.kind, f"./{rule.pattern}") if is_bare else rule


def _choices(verdict: Verdict, is_connection: bool) -> list[Choice]:
    lasts = is_connection and verdict.rules
    choices = [Choice("yes", "Yes, in this session" if lasts else "Yes"), Choice("no", "No")]
    if _savable(verdict):
        choices.append(Choice("always", "Always"))
        choices += [Choice("everywhere", "Always, in all projects")] if is_connection else []
        choices.append(Choice("never", "Never"))
    if verdict.is_plain_edit:
        choices.append(Choice("all_edits", "All edits this session"))
    return choices
