"""`ken config`."""

import click

from kenning.app.overview import describe_settings
from kenning.app.project import Project
from kenning.frontends.cli.common import json_option, print_json, print_table, with_project
from kenning.frontends.common.plain import warn


@click.command("config")
@json_option
@with_project
def command(project: Project, as_json: bool) -> None:
    """Show each setting and where it came from. Secrets are masked."""
    for warning in project.problems:
        warn(warning)
    rows = describe_settings(project)
    if as_json:
        print_json(rows)
    else:
        print_table(
            ["Setting", "From", "Value"], [[row.name, row.source, row.value] for row in rows], ""
        )
