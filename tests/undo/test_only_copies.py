"""Undo never removes the only copy of anything, and brings back what git ignores or is large."""

import random
import time

import pytest

from kenning.agent.undo import api
from tests.support.scripted import call
from tests.undo.helpers import paths, picture, put, sh

pytestmark = pytest.mark.anyio

LARGE = random.Random(0).randbytes(1_200_000)


@pytest.fixture
def project(ken):
    ken.write_home({".agents/config.json": {"checkpoints": {"max_file_mb": 1}}})
    ken.write({".gitignore": "uploads/\n*.db\n.env\nnode_modules/\n", "api/code.py": "1"})
    ken.commit()
    ken.write(
        {"uploads/a/photo": "photo", "uploads/film": LARGE, "dev.db": "rows", "big.db": LARGE[::-1]}
    )
    ken.write({"api/.env": "A=1", "api/big.db": LARGE[1:], "api/node_modules/m/i.js": "m"})
    ken.git("init", cwd=ken.workspace / "api")


@pytest.mark.parametrize(
    "step",
    [
        sh("mkdir media && mv uploads/* media/"),
        sh("gzip dev.db"),
        sh("rm -rf uploads big.db"),
        sh("git clean -fdx -e api"),
        sh("mv api server"),
        sh("mv api a; mv a b; mv big.db b/c"),
        sh("tac big.db > t && mv t big.db"),
        call("delete_files", paths=["uploads", "big.db"]),
    ],
)
async def test_everything_comes_back(ken, project, start, step):
    agent, before = start(), picture(ken.workspace)
    await agent.turn(step)
    after = picture(ken.workspace)
    for action, expected in ((agent.undo, before), (agent.redo, after), (agent.undo, before)):
        assert (await action()).complete and picture(ken.workspace) == expected
    assert (ken.workspace / "api/.git/HEAD").exists()


async def test_a_large_file_that_was_compressed_comes_back(ken, project, start):
    agent = start()
    await agent.turn(sh("gzip big.db"))
    await agent.undo()
    assert ken.read("big.db") == LARGE[::-1]


@pytest.mark.parametrize("source", ["~/only", "node_modules/m/i.js"])
async def test_a_file_that_was_moved_in_stays(ken, project, start, source):
    ken.write_home({"only": "m"})
    ken.write({"node_modules/m/i.js": "only here"})
    content = b"m" if source == "~/only" else b"only here"
    time.sleep(0.05)
    agent = start()
    await agent.turn(sh(f"mv {source} came; echo x > made"))
    assert "came" in paths((await agent.undo()).not_covered)
    assert ken.read("came") == content and not (ken.workspace / "made").exists()


@pytest.mark.parametrize(
    ("command", "name"), [("echo > uploads/film", "uploads/film"), ("rm -rf api/.git", "api/.git")]
)
async def test_a_loss_is_named_as_one(ken, project, start, command, name):
    agent = start()
    await agent.turn(sh(command))
    plan = await agent.undo()
    assert not plan.complete
    assert [file.path for file in plan.not_covered if "LOST" in file.reason] == [name]


async def test_an_ignored_file_that_has_moved_on_does_not_hold_up_the_rest(ken, project, start):
    agent = start()
    await agent.turn(sh("echo 2 | tee dev.db api/code.py"))
    ken.write({"dev.db": "newer rows"})
    assert (await agent.undo()).applied
    assert (ken.read("dev.db"), ken.read("api/code.py")) == (b"newer rows", b"1")


@pytest.mark.parametrize("seed", range(4))
async def test_no_byte_is_lost_to_any_mix_of_moves_and_deletions(ken, project, start, seed):
    agent, choose = start(), random.Random(seed).choice
    contents = {content for _, content in picture(ken.workspace).values()}
    for number in range(5):
        names = sorted(
            name for name in picture(ken.workspace) if "/" not in name and name[0] != "."
        )
        names = [name for name in names if name != "api"] + ["uploads/film", "api/big.db"]
        forms = ["mv {} n{n}", "gzip -r {}", "rm -r {}", "mkdir d{n}; mv {} d{n}", "mv api s{n}"]
        await agent.turn(
            *(sh(choose(forms).format(choose(names), n=f"{number}{n}")) for n in "abc"),
            put(f"f{number}", ""),
        )
        await agent.undo()
        assert contents <= {content for _, content in picture(ken.workspace).values()}


async def test_undo_takes_the_later_turn_after_the_clock_went_back(ken, start, monkeypatch):
    agent = start()
    await agent.turn(put("first", "1"))
    earlier = time.time() - 3600
    monkeypatch.setattr(time, "time", lambda: earlier)
    await agent.turn(put("second", "2"))
    assert paths((await agent.undo()).files) == ["second"]


async def test_a_fork_can_be_rewound_after_its_original_is_deleted(ken, start):
    original = start()
    turn = (await original.turn(put("f", "1")))[0].turn
    fork = start(resume=original.project.store.fork(original.session.id).id)
    await original.session.close()
    fork.project.delete_session(original.session.id)
    assert paths((await api.rewind(fork.session, turn)).files) == ["f"]
