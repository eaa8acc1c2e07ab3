"""Sets up a session's gate, and puts its questions to the user."""

import shlex
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kenning.agent.options import Options
from kenning.agent.project import Project
from kenning.agent.questions import new_question_id
from kenning.permissions.gate import Gate, Verdict
from kenning.permissions.rules import Rule, parse_rule
from kenning.protocol.effects import Effect, Mode, Read, Run
from kenning.protocol.errors import RefusedError, ToolError
from kenning.protocol.events import ApprovalRequested, Choice, Notice
from kenning.protocol.messages import FileDiff
from kenning.tools.output import output_folder
from kenning.workspace.paths import existing_folder

if TYPE_CHECKING:
    from kenning.agent.session import Session


def starting_mode(project: Project, options: Options) -> Mode:
    return options.mode or project.settings.mode


class Gatekeeper:
    def __init__(self, session: "Session") -> None:
        self._session = session

    def build_gate(self) -> Gate:
        """Called at each turn, and whenever the mode or the agent changes."""
        session = self._session
        permissions = session.project.settings.config.permissions

        def parsed(texts: Sequence[str]) -> list[Rule]:
            return [parse_rule(text) for text in texts]

        return Gate(
            session.project.root,
            session.mode,
            parsed([*permissions.allow, *session.options.allow]),
            parsed(permissions.ask),
            parsed(permissions.deny),
            lambda: [guard for feature in session.features for guard in feature.guards()],
            [existing_folder(folder) for folder in session.options.add_dirs],
            output_folder(session.id),
        )

    def command_variables(self) -> dict[str, str]:
        """Added to the environment of commands."""
        return {}

    async def authorize(
        self,
        call_id: str,
        tool: str,
        summary: str,
        effects: Sequence[Effect],
        preview: Callable[[], list[FileDiff]] = list,
    ) -> Verdict:
        """Returns if the call may run, and raises RefusedError if not."""
        session = self._session
        gate = session.context.gate
        verdict = gate.judge(effects)
        if verdict.outcome == "allow":
            return verdict
        if verdict.outcome == "deny":
            raise RefusedError(f"Refused: {verdict.reason}.")
        if not session.questions.can_ask:
            flags = " ".join(f"--allow {shlex.quote(str(rule))}" for rule in verdict.rules)
            session.emit(
                Notice(f"Refused {tool}: nobody could be asked. Allow it with {flags}", "warning")
            )
            session.top.turn.refused_unasked = True
            raise RefusedError("Refused: this needs approval, and nobody is there to ask.")
        try:
            diffs = preview()
        except (ToolError, OSError):
            # The error may quote the file, so the model gets it only if it may read the file.
            if gate.judge([e for e in effects if isinstance(e, Read)]).outcome == "allow":
                raise
            diffs = []
        command = next((effect.command for effect in effects if isinstance(effect, Run)), "")
        choices = [Choice("yes", "Yes"), Choice("no", "No")]
        answer = await session.ask(
            ApprovalRequested(
                new_question_id(), call_id, tool, summary, verdict.reason, choices, command, diffs
            )
        )
        if answer.choice == "no":
            raise RefusedError(f"The user refused this call. {answer.reason}".strip())
        return replace(verdict, outcome="allow")
