"""`ken undo`, `ken redo` and `ken session rewind`."""

import asyncio
import os
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import click
from msgspec.structs import replace

from kenning.app.project import Project
from kenning.frontends.cli.common import (
    confirm,
    json_option,
    print_json,
    print_table,
    with_project,
    yes_option,
)
from kenning.frontends.common.plain import say, warn
from kenning.protocol.undo import (
    UndoPlan,
    UndoRequest,
    describe_plan,
    headline,
    outcome,
    undo_command,
)

all_option = click.option(
    "--all", "include_unsure", is_flag=True, help="Also the changes that may be somebody else's."
)
session_option = click.option(
    "--session", "session_id", metavar="ID", help="Only this session's turns."
)
worktree_option = click.option("--worktree", default="", metavar="NAME", help="In this worktree.")
turn_option = click.option("--turn", type=int, metavar="N", help="This turn of that session.")


def plan_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """The options that `carry_out` takes."""
    for option in (
        json_option,
        click.option("--dry-run", is_flag=True, help="Only show what it would do."),
        click.option("--keep-conflicts", is_flag=True, help="Leave the files that conflict."),
        click.option("--keep", multiple=True, metavar="PATH", help="Leave this file or folder."),
        yes_option,
    ):
        function = option(function)
    return function


@click.command()
@plan_options
@all_option
@session_option
@turn_option
@worktree_option
@with_project
def undo(
    project: Project, session_id: str | None, turn: int | None, include_unsure: bool, **options: Any
) -> int:
    """Take back the last turn's file changes in this workspace. Your own edits stay."""
    request = UndoRequest("undo", session_id, turn, [], include_unsure, options.pop("worktree"))
    return carry_out(project, request, **options)


@click.command()
@plan_options
@session_option
@turn_option
@worktree_option
@with_project
def redo(project: Project, session_id: str | None, turn: int | None, **options: Any) -> int:
    """Restore what the last undo in this workspace took back."""
    request = UndoRequest("redo", session_id, turn, worktree=options.pop("worktree"))
    return carry_out(project, request, **options)


@click.command()
@click.argument("session_id", metavar="ID")
@click.argument("turn", type=int, required=False)
@plan_options
@all_option
@with_project
def rewind(
    project: Project, session_id: str, turn: int | None, include_unsure: bool, **options: Any
) -> int:
    """Go back to before a turn, in files and conversation. Without TURN, list the turns."""
    session_id = project.conversations.find(session_id).id
    if turn is not None:
        request = UndoRequest("rewind", session_id, turn, include_unsure=include_unsure)
        return carry_out(project, request, **options)
    titles = project.conversations.turn_titles(session_id)
    if options["as_json"]:
        print_json([{"turn": number, "title": title} for number, title in titles.items()])
    else:
        rows = [[str(number), title] for number, title in titles.items()]
        print_table(["Turn", "Message"], rows, "The session has no turns.")
    return 0


async def _apply(project: Project, request: UndoRequest) -> UndoPlan:
    if request.action != "rewind":
        return await project.undo.apply(request)
    from kenning.app.session import Session

    async with Session(project, resume=request.session_id) as session:
        return await session.revert(request)


def carry_out(
    project: Project,
    request: UndoRequest,
    *,
    yes: bool,
    keep: tuple[str, ...],
    keep_conflicts: bool,
    dry_run: bool,
    as_json: bool,
) -> int:
    """Shows the plan, asks, applies it, and returns the exit status."""
    with asyncio.Runner() as runner, ExitStack() as stack:
        stack.callback(lambda: runner.run(project.close()))
        plan = runner.run(project.undo.preview(replace(request, keep=list(map(_located, keep)))))
        if keep_conflicts and plan.conflicts:
            names = [*plan.request.keep, *(file.path for file in plan.conflicts)]
            plan = runner.run(project.undo.preview(replace(plan.request, keep=names)))
        is_asked = not (yes or dry_run or plan.conflicts)
        if is_asked or (dry_run and not as_json):
            shown = [
                *(diff.text for diff in plan.diffs),
                describe_plan(plan) or "No file would change.",
                *([f"A dry run of: {headline(plan)}"] if dry_run else []),
            ]
            (warn if as_json else say)("\n".join(shown))
        if not (dry_run or plan.conflicts):
            confirm(f"{headline(plan)}?", yes=yes)
            plan = runner.run(_apply(project, plan.request))
    if as_json:
        print_json(plan)
    elif not dry_run:
        details = "" if is_asked and plan.applied else describe_plan(plan)
        say(f"{details}\n{outcome(plan)}".lstrip())
    _advise(plan)
    return 0 if plan.complete else 1


def _located(name: str) -> str:
    """A name is taken from the current folder if it is there, and else as the plan shows it."""
    folder, last = os.path.split(os.path.abspath(name))
    return os.path.join(os.path.realpath(folder), last) if os.path.lexists(name) else name


def _advise(plan: UndoPlan) -> None:
    undo, redo = (undo_command(action, plan.request.worktree) for action in ("undo", "redo"))
    if plan.conflicts:
        warn(
            "Take back your own change there and try again, "
            "or add --keep-conflicts to go on with the other files."
        )
    elif plan.unsure and plan.applied and plan.request.action == "undo":
        warn(f"To take back those that were left alone too: {redo}, then {undo} --all")
    elif plan.unsure and not plan.applied:
        warn("--all would take back those that are left alone too.")
    elif plan.applied and (plan.files or plan.git) and plan.request.action == "undo":
        warn(f"`{redo}` reverses this.")
