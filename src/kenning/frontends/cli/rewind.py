"""`ken session rewind`."""

from typing import Any

import click

from kenning.agent.transcript import turns
from kenning.app.project import Project
from kenning.features.undo import service as api
from kenning.features.undo.showing import title_of
from kenning.frontends.cli.common import print_json, print_table, with_project
from kenning.frontends.cli.undo import all_option, carry_out, plan_options
from kenning.protocol.undo import UndoPlan, UndoRequest


@click.command("rewind")
@click.argument("session_id", metavar="ID")
@click.argument("turn", type=int, required=False)
@plan_options
@all_option
@with_project
def command(
    project: Project, session_id: str, turn: int | None, include_unsure: bool, **options: Any
) -> int:
    """Go back to before a turn, in files and conversation. Without TURN, list the turns."""
    session_id = project.store.find(session_id).id
    if turn is not None:
        request = UndoRequest("rewind", session_id, turn, include_unsure=include_unsure)
        return carry_out(project, request, _rewind, **options)
    titles = {n: title_of(message) for n, message in turns(project.store.entries(session_id))}
    if options["as_json"]:
        print_json([{"turn": number, "title": title} for number, title in titles.items()])
    else:
        rows = [[str(number), title] for number, title in titles.items()]
        print_table(["Turn", "Message"], rows, "The session has no turns.")
    return 0


async def _rewind(project: Project, request: UndoRequest) -> UndoPlan:
    from kenning.app.session import Session

    assert request.turn is not None
    async with Session(project, resume=request.session_id) as session:
        return await api.rewind(
            session, request.turn, keep=request.keep, include_unsure=request.include_unsure
        )
