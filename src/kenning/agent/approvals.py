"""Sets up a session's gate, and puts its questions to the user."""

import asyncio
import os
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kenning.agent.choices import starting_mode
from kenning.agent.questions import new_question_id
from kenning.config.trust import under_session
from kenning.permissions.gate import Gate, Guard, Verdict
from kenning.permissions.path_patterns import is_unanchored
from kenning.permissions.places import Places
from kenning.permissions.rules import Rule, parse_rule
from kenning.permissions.saved import add_rule, saved_rules
from kenning.protocol.effects import Effect, Read, Run, stricter
from kenning.protocol.errors import RefusedError, ToolError, UsageError
from kenning.protocol.events import Answer, ApprovalRequested, Choice, Notice
from kenning.protocol.messages import FileDiff
from kenning.protocol.words import valid_unicode
from kenning.tools.output import output_folder
from kenning.workspace.paths import existing_folder

if TYPE_CHECKING:
    from kenning.app.session import Session

__all__ = ["Gatekeeper", "starting_mode"]

_AWS_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")


class _Shared:
    """What a session has in common with those that it delegates to."""

    def __init__(self) -> None:
        self.all_edits = False
        self.turn_to_ask = asyncio.Lock()


class Gatekeeper:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self._shared: _Shared = session.parent.gatekeeper._shared if session.parent else _Shared()
        self._built_from: object = None

    @property
    def all_edits(self) -> bool:
        """Whether the user allows edits in the workspace for the rest of this session."""
        return self._shared.all_edits

    @all_edits.setter
    def all_edits(self, allowed: bool) -> None:
        self._shared.all_edits = allowed

    def build_gate(self) -> Gate:
        """Called at each turn, and whenever the mode or the agent changes."""
        session, project = self._session, self._session.project
        given, saved = project.settings.config.permissions, saved_rules(project.root)
        self._built_from = session.mode, self._shared.all_edits, saved
        added = [existing_folder(folder) for folder in session.options.add_dirs]
        return Gate(
            Places(project.root, added, output_folder(session.id), project.settings),
            session.mode,
            _parsed([*given.allow, *saved.allow, *session.options.allow]),
            _parsed([*given.ask, *saved.ask]),
            _parsed([*given.deny, *saved.deny]),
            self._guards,
            lambda: session.context.env,
            self._shared.all_edits,
        )

    def command_variables(self) -> dict[str, str]:
        """Added to the environment of commands."""
        variables: dict[str, str] = {"KEN_MODE": stricter(self._session.mode, "smart")}
        if any(name in os.environ for name in _AWS_KEYS) and self._uses_bedrock():
            variables |= {name: "" for name in _AWS_KEYS if name in os.environ}
        return variables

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
        if not self._session.questions.can_ask:
            raise self._unasked(tool, verdict)
        must_wait = self._shared.turn_to_ask.locked()
        async with self._shared.turn_to_ask:
            # The answer to an earlier question may have settled this one.
            if must_wait and (verdict := await self._judge(effects)).outcome == "allow":
                return verdict
            question = ApprovalRequested(
                new_question_id(),
                call_id,
                tool,
                summary,
                valid_unicode(verdict.reason),
                _choices(verdict),
                next((effect.command for effect in effects if isinstance(effect, Run)), ""),
                self._diffs(effects, preview),
                [str(rule) for rule in _savable(verdict)],
            )
            self._apply(await self._session.ask(question), verdict)
        # The question may have waited for long, and a rule added meanwhile holds.
        if not any(isinstance(effect, Run) for effect in effects):
            await self._judge(effects)
        return replace(verdict, outcome="allow", sandboxed=False)

    async def _judge(self, effects: Sequence[Effect]) -> Verdict:
        """Raises if the gate refuses."""
        if not effects:
            return Verdict("allow")
        session = self._session
        now = session.mode, self._shared.all_edits, saved_rules(session.project.root)
        if now != self._built_from:
            session.context.gate = self.build_gate()
        gate = session.context.gate
        if any(isinstance(effect, Run) for effect in effects):
            guards = self._guards()  # they come from the database, which stays on this thread
            verdict = await asyncio.to_thread(replace(gate, guards=lambda: guards).judge, effects)
        else:
            verdict = gate.judge(effects)
        if verdict.outcome == "deny":
            raise RefusedError(f"Refused: {verdict.reason}.")
        return verdict

    def _guards(self) -> list[Guard]:
        session = self._session
        own = [guard for feature in session.features for guard in feature.guards()]
        inherited = session.parent.gatekeeper._guards() if session.parent else []
        return list(dict.fromkeys([*own, *inherited]))

    def _uses_bedrock(self) -> bool:
        session = self._session
        if session.parent and session.parent.gatekeeper._uses_bedrock():
            return True
        with suppress(UsageError):
            name = session.models.chosen or session.agent.fields.model_key
            return session.models.resolver.resolve(name).provider.name == "bedrock"
        return False

    def _unasked(self, tool: str, verdict: Verdict) -> RefusedError:
        session = self._session
        ways = [" ".join(f"--allow {shlex.quote(str(rule))}" for rule in verdict.rules)]
        ways += ["--mode auto"] if verdict.is_plain_edit else []
        remedy = f"Allow it with {' or '.join(ways)}" if verdict.rules else "Run it in a terminal."
        text = f"Refused {tool}: {verdict.reason}, and nobody could be asked. {remedy}"
        session.top.emit(Notice(valid_unicode(text), "warning"))
        session.top.turn.refused_unasked = True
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
            if self._session.context.gate.judge(reads).outcome == "allow":
                raise
            return []

    def _apply(self, answer: Answer, verdict: Verdict) -> None:
        root = self._session.project.root
        for rule in _savable(verdict):
            if answer.choice == "always":
                add_rule(root, "allow", str(rule))
            elif answer.choice == "never":
                add_rule(root, "deny", str(_anchored(rule)))
        self._shared.all_edits |= answer.choice == "all_edits"
        if answer.choice in ("no", "never"):
            extent = "this call" if answer.choice == "no" else "this call, now and in future"
            raise RefusedError(f"The user refused {extent}. {answer.reason}".strip(), answer.reason)


def _parsed(texts: Sequence[str]) -> list[Rule]:
    return [parse_rule(text) for text in texts]


def _savable(verdict: Verdict) -> list[Rule]:
    is_text = all(valid_unicode(rule.pattern) == rule.pattern for rule in verdict.rules)
    return verdict.rules if is_text and not under_session() else []


def _anchored(rule: Rule) -> Rule:
    """In a deny rule, a bare name would match in every folder."""
    is_bare = rule.kind in ("read", "edit") and is_unanchored(rule.pattern)
    return Rule(rule.kind, f"./{rule.pattern}") if is_bare else rule


def _choices(verdict: Verdict) -> list[Choice]:
    choices = [Choice("yes", "Yes"), Choice("no", "No")]
    if _savable(verdict):
        choices += [Choice("always", "Always"), Choice("never", "Never")]
    if verdict.is_plain_edit:
        choices.append(Choice("all_edits", "All edits this session"))
    return choices
