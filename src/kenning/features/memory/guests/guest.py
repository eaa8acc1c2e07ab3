"""Recalls the rules for another assistant, and holds it to them. Each hook is a new process."""

import os
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from kenning.features.memory import holding, notes
from kenning.features.memory.checks import (
    Check,
    SlowPatternError,
    checks_in,
    guards_in,
    in_code,
    in_commits,
)
from kenning.features.memory.files import sync
from kenning.features.memory.guests import screening
from kenning.features.memory.guests.calls import GuestCall
from kenning.features.memory.guests.state import GuestState, GuestTurn, forget_old_conversations
from kenning.features.memory.selecting import CODE_RULES, RANKED, Selection, room_for_code
from kenning.features.memory.storage import rows
from kenning.features.memory.storage.place import Place
from kenning.features.memory.storage.view import View
from kenning.protocol.effects import Effect, Read, Run, Write
from kenning.protocol.knowledge import Breach, Filter, Heard, Hit
from kenning.protocol.messages import Text, estimate_tokens
from kenning.protocol.words import shorten
from kenning.workspace.paths import shown

MAX_TOKENS = 2400  # both assistants cut a hook's text at 10,000 characters
MAX_REPLY_CHARACTERS = 2000
_WRITE_WAIT_MS = 30


class Guest:
    def __init__(self, place: Place, state: GuestState, subagent: str) -> None:
        sync(place)
        self._view, self._root, self._state = View(place, "", ()), place.root, state
        self._labels = state.notes.setdefault(subagent, [])
        self._checks = checks_in(self._view)
        self._budget = min(place.settings.config.memory.recall_tokens, MAX_TOKENS)
        place.db.execute(f"PRAGMA busy_timeout = {_WRITE_WAIT_MS}")  # only counts are written

    def start_afresh(self, *, awaits_prompt: bool) -> str:
        """For a context that is new, or has been compacted."""
        forget_old_conversations()
        self._labels.clear()
        return "" if awaits_prompt else self._recall("")

    def take_prompt(self, text: str, typed: str, *, is_new_turn: bool) -> str:
        """`typed` is the part of it that is taken to be the user's own."""
        if is_new_turn:
            has_checks = any(not check.is_for_the_gate for check in self._checks)
            self._state.turn = GuestTurn.begin(self._root) if has_checks else GuestTurn(time.time())
        project = self._view.place.state
        if typed and self._judge and not project.caller.is_model:
            from kenning.features.memory.background import start_in_background

            heard = Heard(typed, time.time(), self._state.last_reply)
            start_in_background(project, self._judge, overheard=heard)
        return self._recall(text)

    def refusal(self, call: GuestCall) -> str:
        """Empty if the call breaks nothing."""
        if reason := self._guarded(call.effects):
            return f"Refused: {reason}."
        root, turn = self._root, self._state.turn
        changes = [*call.changes, *(turn.cut if call.changes else ())]
        code = holding.of_kind(self._checks, "code") if changes else []
        breaches = _find(code, lambda check: in_code(check, changes, root, screening.matching))
        commit = holding.of_kind(self._checks, "commit")
        for line in (one.command for one in call.effects if commit and isinstance(one, Run)):
            from kenning.features.memory.command_lines import commit_messages

            for message in commit_messages(line, root, os.environ):
                breaches += _find(commit, partial(in_commits, messages={"": message}))
        if call.changes and self._checks and not breaches:
            turn.before_edit(root, call.changes)
        self._count(breaches)
        return holding.refusal(breaches) if breaches else ""

    def bearing_on(self, call: GuestCall) -> str:
        """By words alone, since loading the model of meaning takes longer than a hook may."""
        view, turn = self._view, self._state.turn
        paths = [shown(self._root, e.path) for e in call.effects if isinstance(e, Read | Write)]
        written = [c for c in call.changes if c.added]
        room = room_for_code(turn.room_for_code, self._budget) if written else self._budget
        selection = Selection(notes.held_in(self._notes), room)
        selection.offer(view.about(paths) if paths else [], "about a file")
        if written and room > 0:
            code = (" ".join([c.path, *(line for _, line in c.added)])[:4000] for c in written[:8])
            found = view.sharing_words(" ".join(code), CODE_RULES)
            selection.offer((item for item in found if item.stated), "bears on the code")
        text = self._send(selection)
        turn.room_for_code -= estimate_tokens(text) if written and text else 0
        return text

    def note_success(self, call: GuestCall) -> None:
        required = [
            check for check in holding.of_kind(self._checks, "command") if check.is_required
        ]
        for line in (one.command for one in call.effects if required and isinstance(one, Run)):
            from kenning.features.memory.command_lines import deciding_commands

            deciding = [Run(one) for one in deciding_commands(line)]
            for check in required:
                if any(check.rule.matches(one, self._root) for one in deciding):
                    self._state.turn.passed[str(check)] = time.time()

    def review(self, reply: str) -> tuple[str, str]:
        """What sends the model back, and what to tell the user once that is given up."""
        root, turn = self._root, self._state.turn
        self._state.last_reply = reply[-MAX_REPLY_CHARACTERS:] if self._judge else ""
        if not (checks := [check for check in self._checks if not check.is_for_the_gate]):
            return "", ""
        changes, commits = turn.changes(root), turn.commits(root)

        def breaches_of(check: Check) -> list[Breach]:
            times = [_changed_at(root / c.path) for c in changes if check.applies_to(c.path, root)]
            is_owed = bool(times) and max(times) >= turn.passed.get(str(check), 0)
            return holding.in_turn(check, changes, commits, root, is_owed=is_owed)

        breaches = _find(checks, breaches_of) or holding.left_in_commits(
            holding.of_kind(checks, "code"), turn.head, turn.caught, root
        )
        if not breaches:
            return "", ""
        if turn.returns >= holding.MAX_RETURNS:
            return "", f"Kenning: still broken:\n{holding.listing(breaches)}"
        self._count([] if turn.returns else breaches)
        turn.returns += 1
        turn.caught.update((one.item, one.detail) for one in breaches[: holding.MAX_SHOWN])
        return holding.objection(breaches), ""

    @property
    def _judge(self) -> str | None:
        """Only the user's own settings choose it."""
        settings = self._view.place.settings
        return settings.levels[0].config.memory.guest_model if settings.learning else None

    @property
    def _notes(self) -> dict[str, Text]:
        return dict.fromkeys(self._labels, Text(""))

    def _guarded(self, effects: Sequence[Effect]) -> str:
        guards = guards_in(self._view, self._checks, with_their_files=True)
        runs = any(isinstance(effect, Run) for effect in effects)
        if not (effects and any(runs or guard.rule.kind != "command" for guard in guards)):
            return ""
        from kenning.permissions.gate import Gate
        from kenning.permissions.places import Places

        root = self._root
        places = Places(root, [], [], self._view.place.settings)
        gate = Gate(places, "unrestricted", [], [], [], lambda: guards, lambda: os.environ)
        if (verdict := gate.judge(effects)).outcome != "deny":
            return ""
        catching = [c for c in self._checks if c.is_for_the_gate and c.words in verdict.reason]
        subject = next((one.command for one in effects if isinstance(one, Run)), "a file or page")
        self._count([check.breach("a call", shorten(subject, 200)) for check in catching[:1]])
        return verdict.reason

    def _recall(self, query: str) -> str:
        view = self._view
        selection = Selection(notes.held_in(self._notes), self._budget - notes.FRAME_TOKENS)
        selection.reconcile(view)
        if selection.room > 0 and not selection.take_all(view):
            selection.take_best(view, self._search(query) if query else [], [])
        return self._send(selection)

    def _search(self, query: str) -> list[Hit]:
        """A hook starts no download."""
        from kenning.features.memory.embedder import is_downloaded
        from kenning.features.memory.search import Searcher

        if is_downloaded():
            with suppress(sqlite3.OperationalError):  # new vectors could not be saved in time
                searcher = Searcher(self._view.place)
                return searcher.search(
                    self._view, query, (), Filter(), RANKED, 0.1, lambda _: None
                ).hits
        return [Hit(item, 0, "words") for item in self._view.sharing_words(query, RANKED)]

    def _send(self, selection: Selection) -> str:
        if not (selection.chosen or selection.retracted):
            return ""
        with suppress(sqlite3.OperationalError):
            rows.count_uses(self._view.place, selection.items)
        note = notes.knowledge_note(self._notes, selection.items, selection.retracted)
        self._labels.append(note.label)
        return note.text

    def _count(self, breaches: list[Breach]) -> None:
        with suppress(sqlite3.OperationalError):
            for breach in breaches[: holding.MAX_SHOWN]:
                rows.count_catch(self._view, breach.item, f"{breach.place}: {breach.detail}")


def _find(checks: list[Check], find: Callable[[Check], list[Breach]]) -> list[Breach]:
    found = []
    for check in checks:
        with suppress(SlowPatternError):
            found += find(check)
    return found


def _changed_at(path: Path) -> float:
    """For a file that is gone, when its folder last changed."""
    return next(os.lstat(one).st_mtime for one in (path, *path.parents) if os.path.lexists(one))
