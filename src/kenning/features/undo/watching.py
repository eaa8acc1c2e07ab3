"""Checkpoints the calls of one session and of the tasks that it delegates."""

import asyncio
import os
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TypeVar

from kenning.agent.context import Context
from kenning.agent.feature import Call
from kenning.agent.transcript import title_of
from kenning.features.undo.checkpoints.ignoring import is_by_product
from kenning.features.undo.checkpoints.journal import TurnName
from kenning.features.undo.checkpoints.pruning import prune_if_due
from kenning.features.undo.checkpoints.recorder import Recorder
from kenning.features.undo.checkpoints.reversal import Reversal
from kenning.features.undo.checkpoints.states import (
    UNSURE,
    Change,
    GitState,
    State,
    apart_from,
    is_file,
    joined,
    renames,
)
from kenning.features.undo.commits import difference, read_state
from kenning.features.undo.reverting import write_back
from kenning.features.undo.service import UndoService
from kenning.features.undo.showing import diffs_of, git_names, name_of, names_of
from kenning.permissions.gate import Verdict
from kenning.protocol.effects import Confirm, Read, Write
from kenning.protocol.errors import KenError, ToolError
from kenning.protocol.events import FilesChanged, Progress
from kenning.protocol.messages import FileDiff, Message
from kenning.protocol.undo import TURN_TITLE_LENGTH
from kenning.workspace.line_changes import LineChanges, line_changes
from kenning.workspace.repository import GitError, Repository

T = TypeVar("T")

SLOW_SECONDS = 1
CLAIM_WAITS = (0.005, 0.02, 0.1, 0.5, 1, 3)  # seconds, for another call on the same file


class Watcher:
    def __init__(self, top: Context, service: UndoService) -> None:
        """`top` is the session that the user talks to."""
        self._top, self._service = top, service
        self._turn: TurnName | None = None
        self._reported = 0  # the id of the last change that `_news` has returned

    async def open(self, context: Context, call: Call) -> int:
        """Returns the call's watch. A call that could not be undone does not run."""
        effects = call.action.effects
        writes = [effect for effect in effects if isinstance(effect, Write)]
        try:
            if writes and all(isinstance(effect, Read | Write | Confirm) for effect in effects):
                return await self._open_for_tool(writes)
            return await self._open_for_command(context, call.action.summary)
        except KenError as error:
            raise ToolError(f"Not run, since it could not have been undone. {error}") from error

    async def close(self, watch: int, *, goes_on: bool = False) -> list[Change]:
        """Returns what the turn has changed since the last time."""

        def work(recorder: Recorder) -> list[Change]:
            with recorder.working():
                recorder.after_call(watch, goes_on=goes_on)
                return self._news(recorder)

        return await self._run(work)

    @asynccontextmanager
    async def recording_git(self, call_id: str, verdict: Verdict) -> AsyncIterator[None]:
        """Around a command that has been opened, and that writes to git."""
        turn, root, began = self._current_turn(), self._top.root, int(time.time())

        def states() -> dict[Repository, GitState]:
            found = {}
            for repository in set(filter(None, map(Repository.holding, verdict.git_folders))):
                with suppress(GitError):
                    found[repository] = read_state(repository)
            return found

        def work(recorder: Recorder) -> None:
            for repository, after in states().items():
                folder = os.path.relpath(repository.top, root)
                if change := difference(folder, began, before.get(repository, after), after):
                    with recorder.working():
                        if record := recorder.journal.turn(turn.session_id, turn.number):
                            recorder.journal.add_git(record.id, change)

        # The sandbox writes all at once, so what the user does in git meanwhile is not taken for it.
        before = {} if verdict.sandboxed else await asyncio.to_thread(states)
        waiting = self._top.sandbox.before_publishing
        waiting[call_id] = lambda: before.update(states())
        try:
            yield
        finally:
            del waiting[call_id]
            await self._run(work)

    async def end_turn(self) -> list[Change]:
        """Announces the turn's changes, and returns those that no call has reported."""
        turn, root = self._turn, self._top.root
        if turn is None:
            return []

        def work(recorder: Recorder) -> tuple[list[Change], FilesChanged]:
            with recorder.working():
                changes = recorder.end_turn(turn.session_id, turn.number)
                news = self._news(recorder)
                record = recorder.journal.turn(turn.session_id, turn.number)
                git = git_names(recorder.journal.git_changes(record.id)) if record else []
            prune_if_due(recorder)
            sure = [c for c in changes if c.source not in UNSURE]
            moved = [change for pair in renames(sure).values() for change in pair]
            rest = apart_from({change.path for change in moved}, changes)
            covered = names_of(root, [*moved, *(c for c in sure if not c.skipped)])
            others = names_of(root, (c for c in rest if c.skipped or c.source == "shared"))
            return news, FilesChanged(
                turn.number, covered + git, [n for n in others if n not in git]
            )

        try:
            news, event = await self._run(work)
        finally:
            self._turn = None
        if event.paths or event.not_covered:
            self._top.emit(event)
        return news

    async def diffs(self, changes: list[Change]) -> list[FileDiff]:
        def work(recorder: Recorder) -> list[FileDiff]:
            with recorder.working():
                return diffs_of(self._top.root, recorder.store, changes)

        return await self._run(work)

    async def changed_lines(self) -> list[LineChanges]:
        """Of the running turn, without what builds leave behind or somebody else may have made."""
        root, turn = self._top.root, self._turn

        def work(recorder: Recorder) -> list[LineChanges]:
            def content(state: State | None) -> bytes:
                is_copied = state and is_file(state) and not state.skipped
                return recorder.store.content(state) if state and is_copied else b""

            with recorder.working():
                record = recorder.journal.turn(turn.session_id, turn.number) if turn else None
                changes = recorder.journal.changes(record.id) if record else []
                return [
                    line_changes(name_of(root, c.path), content(c.before), content(c.after))
                    for chain in joined(own_work(root, changes)).values()
                    for c in chain
                ]

        return await self._run(work)

    async def take_back(self, changes: list[Change]) -> None:
        """Some changes of the running turn, as a part of that turn."""
        top = self._top

        def work(recorder: Recorder) -> None:
            with recorder.working():
                recorder.settle()
                reversal = Reversal(recorder.store, include_unsure=True)
                step = reversal.take_back(changes)
                if reversal.conflicts:
                    raise KenError("It was not taken back, because it has been edited since.")
                write_back(recorder, top.root, reversal)
                if turn := recorder.journal.turn(top.id, top.turn.number):
                    recorder.journal.add(turn.id, [Change(c.path, c.before, c.after) for c in step])

        await self._run(work)

    async def _open_for_tool(self, writes: Sequence[Write]) -> int:
        turn = self._current_turn()
        paths = [os.fsencode(write.path) for write in writes]
        trees = [os.fsencode(write.path) for write in writes if write.recursive]

        def work(recorder: Recorder) -> int:
            with recorder.working():
                if waits and recorder.is_claimed(paths):
                    return 0
                return recorder.before_tool(turn, paths, trees)

        # Two calls on one file take turns, or each would record the other's edit as its own.
        waits = list(CLAIM_WAITS)
        while not (watch := await self._run(work)):
            await asyncio.sleep(waits.pop(0))
        return watch

    async def _open_for_command(self, context: Context, command: str) -> int:
        turn, roots, stop = self._current_turn(), _roots(context), threading.Event()

        def work(recorder: Recorder) -> int:
            with recorder.working(stop):
                return recorder.before_command(turn, command, roots)

        label, loop = "Taking a checkpoint", asyncio.get_running_loop()
        announcement = loop.call_later(SLOW_SECONDS, context.emit, Progress(label))
        try:
            return await self._run(work)
        finally:
            stop.set()  # an interrupt need not wait for a long first snapshot
            announcement.cancel()
            if loop.time() >= announcement.when():
                context.emit(Progress(label, finished=True))

    def _run(self, work: Callable[[Recorder], T]) -> Awaitable[T]:
        return self._service.run(self._top.root, work)

    def _current_turn(self) -> TurnName:
        top = self._top
        if self._turn is None:
            message = next(
                (e.entry for e in reversed(top.conversation.entries) if e.seq == top.turn.number),
                None,
            )
            title = title_of(message, TURN_TITLE_LENGTH) if isinstance(message, Message) else ""
            self._turn = TurnName(top.id, top.turn.number, title)
        return self._turn._replace(reached=top.conversation.entries[-1].seq)

    def _news(self, recorder: Recorder) -> list[Change]:
        turn = recorder.journal.turn(*self._turn[:2]) if self._turn else None
        changes = recorder.journal.changes(turn.id, after=self._reported) if turn else []
        self._reported = recorder.journal.last_change()
        return changes


def own_work(root: Path, changes: Sequence[Change]) -> list[Change]:
    top = os.fsencode(root)
    return [c for c in changes if not (c.is_folder or c.source in UNSURE or is_by_product(c, top))]


def _roots(context: Context) -> list[bytes]:
    folders = {context.root, *context.choices.add_dirs}
    scanned = folders - {Path("/"), Path.home().resolve()}
    return [os.fsencode(folder) for folder in folders if scanned.isdisjoint(folder.parents)]
