"""The gate cannot know what a command will write, so guards are checked again after it."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path

from kenning.agent.context import Context
from kenning.features.undo.checkpoints.states import Change
from kenning.features.undo.showing import names_of
from kenning.features.undo.watching import Watcher
from kenning.permissions.gate import Guard
from kenning.protocol.effects import Write
from kenning.protocol.errors import KenError
from kenning.protocol.events import Choice, Notice, new_question_id
from kenning.protocol.messages import Text, note
from kenning.protocol.undo import undo_command
from kenning.protocol.words import listed


async def check_guards(
    context: Context, watcher: Watcher, changes: Sequence[Change], *, may_ask: bool
) -> list[Text]:
    """Tells the user of each broken guard, and returns what to tell the model."""
    changes = [
        change for change in changes if change.source != "tool" and change.skipped != "unwatched"
    ]
    if not changes:
        return []
    # No mount can keep a path that does not exist yet from being made.
    denied = [Guard(rule, f"deny {rule}") for rule in context.gate.deny]
    guards = context.approvals.guards() + denied
    root, notes = context.root, []
    for guard in guards:
        broken = [c for c in changes if guard.rule.matches(Write(Path(os.fsdecode(c.path))), root)]
        if broken:
            notes.append(await _report(context, watcher, guard, broken, may_ask))
            reported = {change.path for change in broken}
            changes = [change for change in changes if change.path not in reported]
    return notes


async def _report(
    context: Context, watcher: Watcher, guard: Guard, broken: list[Change], may_ask: bool
) -> Text:
    names = listed(names_of(context.root, broken))
    found = f'A command changed {names}, but you said: "{guard.words}"'
    covered = [change for change in broken if not change.skipped]
    task = asyncio.current_task()
    is_interrupted = task is not None and task.cancelling()
    if covered and may_ask and context.caller.can_ask and not is_interrupted:
        result = await _offer(context, watcher, found, covered)
    else:
        undo = undo_command("undo", context.worktree.name if context.worktree else "")
        advice = f"`{undo}` takes it back." if covered else "Undo does not cover it."
        context.emit(Notice(f"{found}\n{advice}", "warning"))
        result = "Do not change it again, and tell the user in your answer."
    if covered and len(covered) < len(broken):
        lost = listed(names_of(context.root, (c for c in broken if c.skipped)))
        result += f" {lost} cannot be taken back."
    told = f'This command changed {names}, but the user said: "{guard.words}"\n{result}'
    return note("guard", told, f"guard-{new_question_id()}")


async def _offer(context: Context, watcher: Watcher, found: str, changes: list[Change]) -> str:
    choices = [Choice("yes", "Take it back"), Choice("no", "Keep it")]
    answer = await context.ask(
        "guard", "Take it back?", choices, found, await watcher.diffs(changes)
    )
    if answer.choice != "yes":
        return "The user chose to keep this one change. The rule still holds."
    try:
        await watcher.take_back(changes)
    except KenError as error:
        context.emit(Notice(str(error), "warning"))
        return str(error)
    context.emit(Notice(f"Took back the change to {listed(names_of(context.root, changes))}."))
    return "The user had that change taken back. Do not make it again."
