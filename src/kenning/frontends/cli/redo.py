"""`ken redo`."""

from typing import Any

import click

from kenning.app.project import Project
from kenning.frontends.cli.common import with_project
from kenning.frontends.cli.undo import carry_out, plan_options, session_option, turn_option
from kenning.protocol.undo import UndoRequest


@click.command("redo")
@plan_options
@session_option
@turn_option
@with_project
def command(project: Project, session_id: str | None, turn: int | None, **options: Any) -> int:
    """Restore what the last undo in this workspace took back."""
    return carry_out(project, UndoRequest("redo", session_id, turn), **options)
