"""What the `ken memory` commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from kenning.app.project import Knowledge, Project
from kenning.frontends.cli.common import print_json, print_table, with_project
from kenning.frontends.common.plain import warn
from kenning.protocol.knowledge import SCOPES, Item

scope_option = click.option("--scope", type=click.Choice(SCOPES), help="Where it holds.")


def with_knowledge(function: Callable[..., Any]) -> Callable[..., Any]:
    """As `with_project`, but passes the project's knowledge."""

    @with_project
    @wraps(function)
    def opened(project: Project, **arguments: Any) -> Any:
        knowledge = project.knowledge
        for problem in knowledge.file_problems():
            warn(problem)
        return function(knowledge, **arguments)

    return opened


def print_items(knowledge: Knowledge, items: list[Item], as_json: bool, if_empty: str) -> None:
    if as_json:
        print_json(items)
    else:
        table = knowledge.table(items)
        print_table(table.columns, table.rows, if_empty)
