import itertools
import random
import shutil
from contextlib import closing, contextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kenning.config.schema import CheckpointConfig
from kenning.features.undo.checkpoints.journal import TurnName
from kenning.features.undo.checkpoints.merging import merge
from kenning.features.undo.checkpoints.recorder import Recorder
from kenning.features.undo.checkpoints.store import CheckpointStore, store_file
from kenning.features.undo.reverting import revert
from kenning.protocol.errors import KenError
from kenning.protocol.undo import UndoRequest
from tests.undo.helpers import picture

NAMES = ["a", "b", "d", "d/c", "d/e/f", "g/h"]


class World:
    """An agent in two processes and a user, who all write lines that no one else does."""

    def __init__(self, root, seed, recorders):
        self.root, self.random, self.recorders = root, random.Random(seed), recorders
        self.numbers = itertools.count(1)

    def lines(self):
        """Each line, with the file that it is in."""
        found = picture(self.root).items()
        return {(n, line) for n, (_, text) in found for line in (text or b"").splitlines()}

    def free_name(self):
        while True:
            path = self.root / self.random.choice(NAMES)
            if not any(parent.is_file() for parent in path.parents):
                return path

    def change(self, path, who):
        action = self.random.choices(
            ["insert", "replace", "drop", "delete", "chmod"], [8, 3, 2, 1, 1]
        )[0]
        if path.is_dir():
            shutil.rmtree(path)
        elif action == "delete":
            path.unlink(missing_ok=True)
        elif action == "chmod" and path.exists():
            path.chmod(self.random.choice([0o600, 0o644, 0o755]))
        else:
            lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
            at = self.random.randint(0, len(lines))
            new = b"%s %05d \xe9%s" % (
                who,
                next(self.numbers),
                self.random.choice([b"\n", b"\r\n"]),
            )
            lines[at : at + (action != "insert")] = [] if action == "drop" else [new]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(b"".join(lines))

    def user_edits(self):
        self.change(self.free_name(), b"user")

    def agent_turn(self, *, user_joins):
        index = self.random.randrange(len(self.recorders))
        recorder, turn = self.recorders[index], TurnName(f"session{index}", next(self.numbers))
        for _ in range(self.random.randint(1, 3)):
            with self.call(recorder, turn, path := self.free_name()):
                self.change(path, b"agent")
            if user_joins and self.random.random() < 0.3:
                self.user_edits()
        with recorder.working():
            recorder.end_turn(turn.session_id, turn.number)

    @contextmanager
    def call(self, recorder, turn, path):
        with recorder.working():
            if self.random.random() < 0.5:
                watch = recorder.before_command(turn, "", [bytes(self.root)])
            else:
                watch = recorder.before_tool(turn, [bytes(path)], [bytes(path)] * path.is_dir())
        yield
        with recorder.working():
            recorder.after_call(watch)

    def revert(self, action, *, keep_conflicts=False):
        recorder = self.random.choice(self.recorders)
        try:
            plan = revert(recorder, self.root, UndoRequest(action), {}, apply=False)
        except KenError as error:
            assert "Nothing to" in str(error)
            return None
        keep = [file.path for file in plan.conflicts] * keep_conflicts
        return revert(recorder, self.root, UndoRequest(action, keep=keep), {}, apply=True)


@pytest.fixture
def world(ken, seed):
    def process():
        return closing(Recorder(CheckpointStore(store_file(ken.workspace), CheckpointConfig())))

    with process() as first, process() as second:
        world = World(ken.workspace, seed, [first, second])
        for _ in range(25):
            world.user_edits()
        yield world


@pytest.mark.parametrize("seed", range(20))
def test_undo_never_loses_a_users_byte(world):
    applied = 0
    for _ in range(25):
        world.agent_turn(user_joins=True)
        for _ in range(world.random.randint(0, 2)):
            world.user_edits()
        before, lines = picture(world.root), world.lines()
        plan = world.revert("undo", keep_conflicts=world.random.random() < 0.5)
        if not (plan and plan.applied):
            assert picture(world.root) == before
            continue
        applied += 1
        assert {line for line in lines if line[1].startswith(b"user")} <= world.lines()
        if world.random.random() < 0.3:
            assert world.revert("redo").applied and picture(world.root) == before
        elif world.random.random() < 0.3:
            undone = world.lines()
            world.user_edits()
            since = world.lines() - undone
            world.revert("redo", keep_conflicts=True)
            assert since <= world.lines()
    assert applied >= 10


@pytest.mark.parametrize("seed", range(5))
def test_without_the_user_every_earlier_state_comes_back_exactly(world):
    pictures = [picture(world.root)]
    while len(pictures) < 15:
        world.agent_turn(user_joins=False)
        if picture(world.root) != pictures[-1]:
            pictures.append(picture(world.root))
    for action, expected in (("undo", pictures[-2::-1]), ("redo", pictures[1:])):
        for one in expected:
            assert world.revert(action).applied and picture(world.root) == one


texts = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\r\n", b"\n", b"\xe9\n", b"d"]), max_size=8)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(texts, texts, texts)
def test_a_merge_keeps_every_new_line_and_invents_none(base, first, second):
    base, first, second = (b"".join(side) for side in (base, first, second))
    merged = merge(base, first, second)
    assert merged == merge(base, second, first)
    if merged is not None:
        old, ours, theirs, result = (set(t.splitlines(True)) for t in (base, first, second, merged))
        assert (ours | theirs) - old <= result <= ours | theirs | old


@pytest.mark.parametrize(
    ("base", "first", "second", "merged"),
    [
        ("a b c", "A b c", "a B c", "A B c"),
        ("a b", "a", "a b c", "a c"),
        ("a b", "a x b", "a y b", None),
        ("a b c", "a c", "a B c", None),
        ("a b c d", "a d", "a b x c d", None),
        ("a b c", "A b C", "a b C", "A b C"),
    ],
)
def test_only_overlapping_edits_conflict(base, first, second, merged):
    def text(words):
        return words and "".join(f"{word}\n" for word in words.split()).encode()

    assert merge(text(base), text(first), text(second)) == text(merged)
