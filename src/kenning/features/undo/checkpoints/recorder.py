"""Brackets calls with watches, and gives each change on disk to the turn that made it."""

import os
import stat
import threading
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from kenning.features.undo.checkpoints.blame import blame, is_after_death, mark_arrivals
from kenning.features.undo.checkpoints.capture import Holder, capture, state_of, touched_since
from kenning.features.undo.checkpoints.journal import Journal, TurnName, Watch
from kenning.features.undo.checkpoints.presence import Presence, time_of_death
from kenning.features.undo.checkpoints.scanning import TooManyFilesError, scan
from kenning.features.undo.checkpoints.states import Change, State, joined, same
from kenning.features.undo.checkpoints.store import CheckpointStore
from kenning.features.undo.checkpoints.tree import Tree
from kenning.workspace.build_folders import is_cache

MAX_FOLLOWED_PATHS = 100
_COVERAGE = 2  # raised when scans begin to cover more, so that each tree is made anew


class StoppedError(Exception):
    pass


class Recorder:
    """Use it from one thread at a time, and inside `working`."""

    def __init__(self, store: CheckpointStore, excluded: Collection[bytes] = ()) -> None:
        self.store = store
        self.journal = Journal(store.db)
        self.tree = Tree(store)
        self._excluded = excluded
        self._holder = Holder(store)
        self._stop = threading.Event()
        self._unwatched = {b"/", os.fsencode(Path.home().resolve())}

    @cached_property
    def _presence(self) -> Presence:
        return Presence()

    @contextmanager
    def working(self, stop: threading.Event | None = None) -> Iterator[None]:
        """One transaction. If `stop` is set during a scan, nothing of it is kept."""
        self._stop = stop or threading.Event()
        try:
            with self.store.exclusive(), self.store.transaction():
                yield
        finally:
            self._stop = threading.Event()

    def is_claimed(self, paths: Collection[bytes]) -> bool:
        """Whether a file tool of another call is about to write one of these."""
        return any(
            watch.kind == "tool"
            and not watch.states.keys().isdisjoint(paths)
            and time_of_death(watch.owner) is None
            for watch in self.journal.watches()
        )

    def before_tool(self, turn: TurnName, paths: Sequence[bytes], trees: Sequence[bytes]) -> int:
        self.settle()
        watch = Watch("tool", self._begin(turn), self._presence.name, self._presence.now())
        watch.states = capture(self.store, paths, trees)
        self._holder.hold(
            path for path, state in watch.states.items() if state and state.is_too_large
        )
        return self.journal.open_watch(watch)

    def before_command(self, turn: TurnName, command: str, roots: Sequence[bytes]) -> int:
        self.settle(roots)
        watched = [root for root in roots if root not in self._unwatched]
        watch = Watch(
            "command", self._begin(turn), self._presence.name, self._presence.now(), command
        )
        watch.roots = watched
        self._holder.hold(path for root in watched for path in self.tree.uncopied_files(root))
        self.journal.add(watch.turn, [_unseen(root) for root in roots if root not in watched])
        # What a file tool has changed stays covered, though git ignores it or it lies outside.
        followed = self.journal.tool_paths(turn.session_id, MAX_FOLLOWED_PATHS)
        watch.states = {p: state_of(self.store, p) for p in followed if not self.tree.covers(p)}
        return self.journal.open_watch(watch)

    def after_call(self, watch_id: int, *, goes_on: bool = False) -> None:
        """With `goes_on`, the call left a job running, and the watch stays open for it."""
        self._settle_and_close({watch_id}, goes_on=goes_on)

    def end_turn(self, session_id: str, number: int) -> list[Change]:
        """All that the turn changed. Also closes the watches of calls that never reported back."""
        turn = self.journal.turn(session_id, number)
        if turn is None:
            return []
        if watches := [watch for watch in self.journal.watches() if watch.turn == turn.id]:
            self._settle_and_close({watch.id for watch in watches if watch.kind != "job"})
        self.journal.end_turn(turn.id)
        changes = [c for chain in joined(self.journal.changes(turn.id)).values() for c in chain]
        if not changes:
            self.journal.drop_changes(turn.id)
        return changes

    def settle(self, roots: Sequence[bytes] = (), *, besides: Collection[bytes] = ()) -> None:
        """Accounts for all that happened until now. With no watch open, that was the user."""
        self._settle_and_close((), roots, besides)

    def close(self) -> None:
        self._holder.release()
        self.tree.quiet.close()
        if "_presence" in self.__dict__:
            self._presence.close()
        self.store.db.close()

    def _begin(self, turn: TurnName) -> int:
        return self.journal.enter_turn(turn, self._presence.name)

    def _settle_and_close(
        self,
        closing: Collection[int],
        roots: Sequence[bytes] = (),
        besides: Collection[bytes] = (),
        *,
        goes_on: bool = False,
    ) -> None:
        watches, running = self.journal.watches(), self.journal.running_turns()
        owners = {*(watch.owner for watch in watches), *(turn.owner or "" for turn in running)}
        deaths = {name: died for name in owners if (died := time_of_death(name)) is not None}
        ending = [watch for watch in watches if watch.id in closing or watch.owner in deaths]
        claimed = set(besides)
        for watch in watches:
            if watch.kind == "tool" and watch in ending:
                claimed.update(self._record_tool(watch, deaths.get(watch.owner)))
            elif watch.kind == "tool":
                claimed.update(watch.states)

        commands = [watch for watch in watches if watch.kind != "tool"]
        running_ids = {turn.id for turn in running}
        by_turn = defaultdict(list)
        unclaimed = [c for c in self._look_around(commands, roots) if c.path not in claimed]
        for change in map(self._holder.rescue, mark_arrivals(unclaimed, commands)):
            for turn, source in blame(change, commands, deaths, running_ids, ending).items():
                by_turn[turn].append(replace(change, source=source))
        for watch in ending:
            if watch.turn in running_ids:
                by_turn[watch.turn] += self._in_ignored_folders(watch)
            if goes_on and watch.id in closing:
                self.journal.save_watch(replace(watch, kind="job"))
            else:
                self.journal.close_watch(watch)
        for turn, changes in by_turn.items():
            self.journal.add(turn, changes)
        for record in running:
            if record.owner in deaths:
                self.journal.end_turn(record.id)
        if all(watch in ending for watch in watches) and not goes_on:
            self._holder.release()

    def _record_tool(self, watch: Watch, died: int | None) -> list[bytes]:
        changes = [
            replace(change, source="crash") if is_after_death(change, died) else change
            for change in map(self._holder.rescue, self._differing(watch))
        ]
        self.journal.add(watch.turn, changes)
        return [change.path for change in changes]

    def _look_around(self, commands: list[Watch], roots: Sequence[bytes]) -> list[Change]:
        changes: dict[bytes, Change] = {}
        for root in sorted({*roots, *(root for watch in commands for root in watch.roots)}):
            changes |= {c.path: c for c in self._scan(root, commands) if not _is_noise(c)}
        for watch in commands:
            if differing := self._differing(watch):
                changes |= {change.path: change for change in differing}
                watch.states |= {change.path: change.after for change in differing}
                self.journal.save_watch(watch)
        return list(changes.values())

    def _differing(self, watch: Watch) -> list[Change]:
        now = ((path, old, state_of(self.store, path)) for path, old in watch.states.items())
        return [Change(path, old, new) for path, old, new in now if not same(old, new)]

    def _scan(self, root: bytes, commands: list[Watch]) -> list[Change]:
        if root in self._unwatched:
            return []
        self.tree.load()
        limits = f"{_COVERAGE} {self.store.limits.max_file_mb} {self.store.limits.budget_mb}"
        if not commands and self.store.fact("limits") != limits:
            self.tree.clear()
            self.store.set_fact("limits", limits)
        try:
            changes = scan(self.store, self.tree, root, self._excluded, self._check_stop)
        except TooManyFilesError:
            self._unwatched.add(root)
            self.tree.forget_below(root)
            changes = [_unseen(root)]
        self.tree.save()
        return changes

    def _in_ignored_folders(self, watch: Watch) -> list[Change]:
        folders = [folder for root in watch.roots for folder in self.tree.ignored_folders(root)]
        return [
            Change(folder, state, state, "command")
            for folder in touched_since(folders, watch.opened, watch.states)
            if (state := self.tree.state_of(folder))
        ]

    def _check_stop(self) -> None:
        if self._stop.is_set():
            raise StoppedError


def _unseen(root: bytes) -> Change:
    state = State(stat.S_IFDIR, skipped="unwatched")
    return Change(root, state, state, "command")


def _is_noise(change: Change) -> bool:
    """An ignored cache that was made or refreshed."""
    if change.skipped != "ignored" or change.after is None:
        return False
    return is_cache(change.path) or is_cache(os.path.dirname(change.path))
