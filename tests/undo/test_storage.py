import random
import sqlite3
import time
import zlib
from contextlib import closing

import pytest

from kenning.config.schema import MB
from kenning.features.undo.checkpoints.store import store_file
from kenning.protocol.errors import KenError
from kenning.protocol.events import FilesChanged
from tests.support.turns import only
from tests.undo.helpers import paths, put, sh

pytestmark = pytest.mark.anyio


def contents(workspace):
    with closing(sqlite3.connect(store_file(workspace))) as db:
        return {zlib.decompress(data) for (data,) in db.execute("SELECT data FROM contents")}


async def test_deleting_a_session_erases_its_contents_and_no_others(ken, start):
    other, doomed = start(), start()
    await other.turn(put("kept", "stays"))
    ken.write({"old": "an old secret"})
    await doomed.turn(sh("rm old; printf 'a new secret' > new"), text="the secret title")
    await doomed.session.close()
    (ken.workspace / "new").unlink()
    other.project.conversations.delete(doomed.session.id)

    stored = b"".join(f.read_bytes() for f in ken.data.rglob("checkpoints/**/*") if f.is_file())
    assert zlib.compress(b"stays", 1) in stored and b"the secret title" not in stored
    assert not any(zlib.compress(text, 1) in stored for text in (b"an old secret", b"a new secret"))
    await other.turn(sh("rm kept"))
    await other.undo()
    assert ken.read("kept") == b"stays"


async def test_the_oldest_turns_are_pruned_to_stay_within_the_budget(ken, start):
    ken.write_home({".agents/config.json": {"checkpoints": {"budget_mb": 2}}})
    agent = start()
    for _ in range(8):
        await agent.turn(sh("head -c 500000 /dev/urandom > f"))
    changed = await agent.project.undo.changed_turns(agent.session.id)
    assert [turn.expired for turn in changed] == [True] * 5 + [False] * 3
    for _ in range(3):
        await agent.undo()
    with pytest.raises(KenError, match="were pruned"):
        await agent.undo()
    assert not (await agent.rewind(changed[0].turn)).complete
    await agent.session.close()
    assert store_file(ken.workspace).stat().st_size <= 2 * MB


async def test_a_workspace_over_the_budget_keeps_its_small_files(ken, start):
    ken.write_home({".agents/config.json": {"checkpoints": {"budget_mb": 1}}})
    noise = random.Random(0).randbytes
    ken.write({"small": "x", "medium": noise(300_000), "large": noise(400_000)})
    agent = start()
    (changed,) = only(FilesChanged, await agent.turn(sh("rm *")))
    assert not changed.not_covered
    assert paths((await agent.undo()).files) == ["large", "medium", "small"]


async def test_old_checkpoints_go_even_in_a_workspace_that_is_not_used(ken, start, monkeypatch):
    (unused := ken.home / "unused").mkdir()
    agent, idle = start(), start(unused)
    await idle.turn(sh("echo idle > f"))
    await agent.turn(put("f", "old"))
    later = time.time() + 31 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    await agent.turn(put("g", "new"))
    assert contents(ken.workspace) == {b"new"} and not contents(unused)


async def test_a_call_does_not_run_without_its_checkpoint(ken, model, start):
    store_file(ken.workspace).write_bytes(b"damaged" * 1000)
    await start().turn(sh("echo x > f"))
    assert "delete it to start afresh" in model.requests[-1].results[-1]
    assert not (ken.workspace / "f").exists()


async def test_copies_of_large_files_count_against_the_budget(ken, start):
    limits = {"budget_mb": 5, "max_file_mb": 1}
    ken.write_home({".agents/config.json": {"checkpoints": limits}})
    ken.write({f"film{n}": bytes(2 * MB) for n in range(5)})
    agent = start()
    for number in range(5):
        await agent.turn(sh(f"rm film{number}"))
    assert 0 < sum(file.stat().st_size for file in ken.data.rglob("*.large/*")) <= 5 * MB
