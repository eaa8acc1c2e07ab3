"""What the core's own slash commands have at hand."""

from collections.abc import Sequence

from kenning.agent.runner import Runner
from kenning.app.project import Project
from kenning.protocol.events import CommandOutput


class CoreCommands:
    def __init__(self, project: Project, runner: Runner) -> None:
        self.project, self.context, self.features = project, runner.context, runner.features

    def show(
        self, text: str = "", columns: Sequence[str] = (), rows: Sequence[list[str]] = ()
    ) -> None:
        self.context.emit(CommandOutput(text, list(columns), list(rows)))
