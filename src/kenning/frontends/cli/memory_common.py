"""What the `ken memory` commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from kenning.app.project import Project
from kenning.config.trust import refuse_under_session
from kenning.features.memory import showing
from kenning.features.memory.joining import knowledge_of
from kenning.features.memory.service import Knowledge
from kenning.frontends.cli.common import print_json, print_table, warn, with_project
from kenning.protocol.knowledge import SCOPES, Item

scope_option = click.option("--scope", type=click.Choice(SCOPES), help="Where it holds.")


def with_knowledge(function: Callable[..., Any]) -> Callable[..., Any]:
    """As `with_project`, but passes the project's knowledge."""

    @with_project
    @wraps(function)
    def opened(project: Project, **arguments: Any) -> Any:
        knowledge = knowledge_of(project)
        for problem in knowledge.file_problems():
            warn(problem)
        return function(knowledge, **arguments)

    return opened


def only_the_user() -> None:
    refuse_under_session("change stated knowledge")


def print_items(knowledge: Knowledge, items: list[Item], as_json: bool, if_empty: str) -> None:
    if as_json:
        print_json(items)
    else:
        print_table(showing.COLUMNS, [showing.row(knowledge, item) for item in items], if_empty)
