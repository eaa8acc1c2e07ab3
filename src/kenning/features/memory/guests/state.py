"""What is remembered of another assistant's conversation from one hook to the next."""

import fcntl
import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from kenning.features.memory.selecting import CODE_TOKENS
from kenning.store.folders import data_folder
from kenning.store.words import short_hash
from kenning.workspace.git import MAX_DIFFED_BYTES, commit_id, read_git
from kenning.workspace.line_changes import LineChanges, line_changes
from kenning.workspace.paths import git_root

KEEP_SECONDS = 7 * 86_400
MAX_CUTS = 10


class GuestTurn(Struct):
    """There are no checkpoints here, so git tells what a turn has changed."""

    began: float = 0
    head: str = ""
    earlier: dict[str, list[str]] = {}  # by file, hashes of its changed lines when the turn began
    originals: dict[str, bytes] = {}  # outside git: each file before its first edit
    cut: list[LineChanges] = []  # lines that edits took out, which a later one may put elsewhere
    passed: dict[str, float] = {}  # when each required command last succeeded
    caught: set[tuple[str, str]] = set()  # the item and detail of each breach that it was told of
    room_for_code: int = CODE_TOKENS
    returns: int = 0

    @classmethod
    def begin(cls, root: Path) -> "GuestTurn":
        turn = cls(time.time(), commit_id(root, "HEAD"))
        turn.earlier = {change.path: _hashes(change) for change in turn._since_its_start(root)}
        return turn

    def before_edit(self, root: Path, changes: Sequence[LineChanges]) -> None:
        for name in (change.path for change in changes):
            if name not in self.originals and git_root(root) is None:
                self.originals[name] = content_of(root / name)
        added = Counter(line.strip() for change in changes for _, line in change.added)
        still_cut = (
            LineChanges(
                c.path, removed=[one for one in c.removed if not _takes(added, one.strip())]
            )
            for c in [*changes, *self.cut]
        )
        self.cut = [change for change in still_cut if change.removed][:MAX_CUTS]

    def changes(self, root: Path) -> list[LineChanges]:
        originals = self.originals.items()
        found = [
            line_changes(n, old, new)
            for n, old in originals
            if old != (new := content_of(root / n))
        ]
        for change in self._since_its_start(root):
            if _hashes(change) != self.earlier.get(change.path):
                old = Counter(self.earlier.get(change.path, ()))
                added = [one for one in change.added if not _takes(old, short_hash(f"+{one[1]}"))]
                removed = [
                    line for line in change.removed if not _takes(old, short_hash(f"-{line}"))
                ]
                found.append(LineChanges(change.path, added, removed))
        return found

    def commits(self, root: Path) -> dict[str, str]:
        from kenning.workspace.git_history import messages

        span = f"{self.head}..HEAD" if self.head else "HEAD"
        return messages(root, span, self.began) if self.began else {}

    def _since_its_start(self, root: Path) -> list[LineChanges]:
        """What is uncommitted, and what the turn has committed. Not what it has pulled."""
        from kenning.workspace.git_history import changed_lines

        if git_root(root) is None:
            return []
        base = None
        if self.head and read_git(root, "rev-parse", "HEAD").strip() != self.head:
            older = "-1", "--first-parent", f"--until={int(self.began) - 1}", f"{self.head}..HEAD"
            base = read_git(root, "rev-list", *older).strip() or self.head
        return changed_lines(root, base, staged=False)


class GuestState(Struct):
    turn: GuestTurn = msgspec.field(default_factory=GuestTurn)
    notes: dict[str, list[str]] = {}  # by subagent, the labels of the notes in its context
    last_reply: str = ""


@contextmanager
def remembered(conversation: str) -> Iterator[GuestState]:
    """Hooks of one conversation take turns, since its calls may run at once."""
    path = data_folder("guests", "conversations") / short_hash(conversation, 16)
    with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        state, stored = GuestState(), file.read()
        with suppress(msgspec.DecodeError):
            state = msgspec.msgpack.decode(stored, type=GuestState)
        yield state
        if (now := msgspec.msgpack.encode(state)) != stored:
            file.seek(0)
            file.write(now)
            file.truncate()


def forget_old_conversations() -> None:
    for path in data_folder("guests", "conversations").iterdir():
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - KEEP_SECONDS:
                path.unlink()


def content_of(path: Path) -> bytes:
    """Empty for what is missing, or too large to check."""
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= MAX_DIFFED_BYTES:
            return path.read_bytes()
    return b""


def _hashes(change: LineChanges) -> list[str]:
    lines = [*(f"+{line}" for _, line in change.added), *(f"-{line}" for line in change.removed)]
    return [short_hash(line) for line in lines]


def _takes(left: Counter[str], key: str) -> bool:
    left[key] -= 1
    return left[key] >= 0
