import subprocess
import sys

import psutil
import pytest

from kenning.app.host import chat as chats
from kenning.app.host.workbench import RESTING_CHATS, Workbench
from kenning.app.project import Project
from tests.memory.helpers import until
from tests.support.ken import needs_program
from tests.support.scripted import call, say


@pytest.mark.anyio
async def test_many_conversations_hold_no_more_than_a_few(ken, model, monkeypatch):
    needs_program("bwrap")
    monkeypatch.setattr(chats, "AFTER_LOOKING_SECONDS", 0)
    monkeypatch.setenv("KEN_MODE", "auto")
    workbench, held = Workbench(Project(ken.workspace)), []

    async def converse(**command):
        model.script(call("command", **command), say("Done."))
        await (chat := workbench.first.new_chat()).send("go", [])
        await until(lambda: not chat.is_busy)
        await workbench.first.tidy()
        held.append(psutil.Process().num_fds())
        return chat

    try:
        with_job = await converse(command="sleep 600", background=True)
        others = [await converse(command="touch made") for _ in range(RESTING_CHATS + 8)]
        assert [chat for chat in others if chat.is_open] == others[-RESTING_CHATS:]
        assert with_job.is_open
        assert held[-1] - held[RESTING_CHATS] < 8, "less than one descriptor for each"
    finally:
        await workbench.close()


_COLLECTING = """
import weakref
from kenning.frontends import cli
from kenning.frontends.cli import serve

def run(*_):
    def closed(): pass
    closed.cycle, seen = closed, weakref.ref(closed)
    del closed
    work = [[] for _ in range(10_000)]
    print("kept" if seen() else "freed")

serve.ensure_page, serve._serve_until = lambda _: None, run
cli.main()
"""


def test_the_server_collects_garbage_though_a_starting_ken_does_not(ken):
    argv = [sys.executable, "-c", _COLLECTING, "serve", "--no-open", "--port", "0"]
    assert subprocess.check_output(argv, cwd=ken.workspace, env=ken.env) == b"freed\n"
