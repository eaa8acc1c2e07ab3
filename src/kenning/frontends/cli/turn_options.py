"""The options of a turn, which `run`, `chat` and `agent` share."""

import dataclasses
import math
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from kenning.app.project import Project
from kenning.app.session import Session
from kenning.config.agents import find_agent
from kenning.config.schema import EFFORTS
from kenning.frontends.cli.common import with_project
from kenning.protocol.effects import MODES
from kenning.protocol.errors import UsageError
from kenning.protocol.options import Options


@dataclasses.dataclass(frozen=True)
class Launch:
    project: Project
    options: Options
    resume: str | None
    continue_last: bool
    attachments: list[Path]
    as_json: bool

    def with_agent(self, name: str) -> "Launch":
        find_agent(self.project.agents, name)
        return dataclasses.replace(self, options=replace(self.options, agent=name))

    def open_session(self, *, can_ask: bool) -> Session:
        resume = self.resume
        if self.continue_last:
            recent = self.project.store.recent(self.project.root, self.options.agent, limit=1)
            if not (recent := recent or self.project.sessions(self.options.agent, limit=1)):
                raise UsageError(f"There is no conversation to continue in {self.project.root}.")
            resume = recent[0].id
        return Session(self.project, replace(self.options, can_ask=can_ask), resume=resume)


_OPTIONS = [
    click.option(
        "--model", metavar="MODEL", help="provider/model, a name from config.json, or a tier."
    ),
    click.option("--effort", type=click.Choice(EFFORTS), help="How hard the model reasons."),
    click.option("--mode", type=click.Choice(MODES), help="What runs without asking."),
    click.option(
        "--allow", multiple=True, metavar="RULE", help="Allow, as in 'command(pytest *)'."
    ),
    click.option(
        "--add-dir", "add_dirs", multiple=True, metavar="DIR", help="Work in this folder too."
    ),
    click.option(
        "--continue",
        "-c",
        "continue_last",
        is_flag=True,
        help="Continue the last conversation here.",
    ),
    click.option("--resume", metavar="ID", help="Continue that conversation."),
    click.option(
        "--attach",
        multiple=True,
        type=click.Path(exists=True, allow_dash=True, path_type=Path),
        help="Attach a file, or - to wait for stdin.",
    ),
    click.option("--json", "as_json", is_flag=True, help="Print one event a line."),
    click.option(
        "--max-steps", type=click.IntRange(1), metavar="N", help="Stop after N model calls."
    ),
    click.option(
        "--max-cost",
        type=click.FloatRange(0, min_open=True),
        metavar="USD",
        help="Stop at this cost.",
    ),
]


def with_launch(function: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options of a turn, and passes them as the first argument."""

    @with_project
    @wraps(function)
    def launched(project: Project, /, **given: Any) -> Any:
        resume, continue_last = given.pop("resume"), given.pop("continue_last")
        if math.isnan(given["max_cost"] or 0):
            raise UsageError("--max-cost takes a number of dollars.")
        if resume and continue_last:
            raise UsageError("Give --continue or --resume, not both.")
        options = Options(
            **{name: given.pop(name) for name in Options.__struct_fields__ if name in given}
        )
        launch = Launch(
            project, options, resume, continue_last, list(given.pop("attach")), given.pop("as_json")
        )
        return function(launch, **given)

    decorated = launched
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
