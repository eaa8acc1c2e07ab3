"""The gate cannot know what a command will write, so guards are checked again after it."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from kenning.agent.questions import new_question_id
from kenning.features.undo.checkpoints.recorder import Recorder
from kenning.features.undo.checkpoints.reversal import Reversal
from kenning.features.undo.checkpoints.states import Change
from kenning.features.undo.reverting import write_back
from kenning.features.undo.showing import diffs_of, names_of
from kenning.features.undo.wording import listed
from kenning.features.undo.worker import Worker
from kenning.permissions.gate import Guard
from kenning.protocol.effects import Write
from kenning.protocol.errors import KenError
from kenning.protocol.events import Choice, Notice, QuestionAsked
from kenning.protocol.messages import FileDiff, Text, note

if TYPE_CHECKING:
    from kenning.app.session import Session

_CHOICES = [Choice("yes", "Take it back"), Choice("no", "Keep it")]


async def check_guards(
    session: "Session", changes: Sequence[Change], *, may_ask: bool
) -> list[Text]:
    """Tells the user of each broken guard, and returns what to tell the model."""
    changes = [
        change for change in changes if change.source != "tool" and change.skipped != "unwatched"
    ]
    guards = [g for feature in session.features for g in feature.guards()] if changes else []
    root, notes = session.project.root, []
    for guard in guards:
        broken = [c for c in changes if guard.rule.matches(Write(Path(os.fsdecode(c.path))), root)]
        if broken:
            notes.append(await _report(session, guard, broken, may_ask))
            reported = {change.path for change in broken}
            changes = [change for change in changes if change.path not in reported]
    return notes


async def _report(session: "Session", guard: Guard, broken: list[Change], may_ask: bool) -> Text:
    names = listed(names_of(session.project.root, broken))
    found = f'A command changed {names}, but you said: "{guard.words}"'
    covered = [change for change in broken if not change.skipped]
    task = asyncio.current_task()
    is_interrupted = task is not None and task.cancelling()
    if covered and may_ask and session.questions.can_ask and not is_interrupted:
        result = await _offer(session, found, covered)
    else:
        advice = "`ken undo` takes it back." if covered else "Undo does not cover it."
        session.emit(Notice(f"{found}\n{advice}", "warning"))
        result = "Do not change it again, and tell the user in your answer."
    if covered and len(covered) < len(broken):
        lost = listed(names_of(session.project.root, (c for c in broken if c.skipped)))
        result += f" {lost} cannot be taken back."
    told = f'This command changed {names}, but the user said: "{guard.words}"\n{result}'
    return note("guard", told, f"guard-{new_question_id()}")


async def _offer(session: "Session", found: str, changes: list[Change]) -> str:
    root, worker, top = session.project.root, session.project.shared(Worker), session.top

    def read_diffs(recorder: Recorder) -> list[FileDiff]:
        with recorder.working():
            return diffs_of(root, recorder.vault, changes)

    def take_back(recorder: Recorder) -> None:
        with recorder.working():
            recorder.settle()
            reversal = Reversal(recorder.vault, include_unsure=True)
            step = reversal.take_back(changes)
            if reversal.conflicts:
                raise KenError("It was not taken back, because it has been edited since.")
            write_back(recorder, root, reversal)
            if turn := recorder.journal.turn(top.id, top.turn.number):
                recorder.journal.add(turn.id, [Change(c.path, c.before, c.after) for c in step])

    diffs = await worker.run(read_diffs)
    question = QuestionAsked(new_question_id(), "guard", "Take it back?", _CHOICES, found, diffs)
    if (await session.ask(question)).choice != "yes":
        return "The user chose to keep this one change. The rule still holds."
    try:
        await worker.run(take_back)
    except KenError as error:
        session.emit(Notice(str(error), "warning"))
        return str(error)
    session.emit(Notice(f"Took back the change to {listed(names_of(root, changes))}."))
    return "The user had that change taken back. Do not make it again."
