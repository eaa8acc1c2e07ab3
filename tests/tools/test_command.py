import re
import signal
from pathlib import Path

import pytest

from tests.support.ken import wait_for
from tests.support.processes import alive_in
from tests.support.scripted import KEY, call, say


def run(ken, *commands, **more):
    given = [{"command": one} if isinstance(one, str) else one for one in commands]
    return ken.calls(*(("command", arguments) for arguments in given), **more)


def test_nothing_waits_for_input_an_editor_or_a_pager(ken):
    ken.commit()
    ken.git("config", "core.pager", "sleep 600")
    ken.git("config", "core.editor", "sleep 600")
    cat, commit, log = run(ken, "cat; echo end", "git commit --allow-empty", "git -p log")
    assert cat == "end\n"
    assert "empty commit message" in commit
    assert "First commit" in log


def test_a_call_ends_with_its_shell(ken):
    assert run(ken, "sleep 600 & echo ok") == ["ok\n"]
    wait_for(lambda: not alive_in(ken.workspace))


def test_a_time_limit_ends_every_process_and_keeps_the_output(ken):
    [result] = run(ken, {"command": "echo early; timeout 600 sleep 600 | cat", "timeout": 1})
    assert result.startswith("early") and "Timed out after 1 s" in result
    wait_for(lambda: not alive_in(ken.workspace))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_ken(ken, number):
    command = "echo early; timeout 600 sh -c 'touch started; sleep 600' | cat"
    ken.model.script(call("command", command=command), say("Hello again."))
    process = ken.start("--mode", "unrestricted", "go")
    wait_for((ken.workspace / "started").exists)
    process.send_signal(number)
    process.communicate()
    wait_for(lambda: not alive_in(ken.workspace))
    if number == signal.SIGINT:
        ken("--continue", "and?")
        assert ken.model.requests[-1].results[0].startswith("early")


def test_long_output_is_capped_and_kept_in_a_file(ken):
    results = ken.calls(
        ("command", {"command": "seq 2000000"}),
        ("command", {"command": "sleep 0.5; seq 2000000; touch done", "background": True}),
        ("command", {"command": "until [ -e done ]; do sleep 0.05; done"}),
        ("job", {"id": "1", "action": "read"}),
    )
    capped = [result for result in results if "cut here" in result]
    assert len(capped) == 2
    for result in capped:
        assert len(result) <= 30_000 and result.startswith("1\n") and "\n2000000\n" in result
        assert Path(re.search(r" in (/\S+)", result)[1]).read_bytes().count(b"\n") == 2_000_000


def test_endless_output_is_stopped(ken):
    [result] = run(ken, "yes")
    assert "Stopped: it wrote over" in result and len(result) <= 30_000
    assert sum(path.stat().st_size for path in ken.data.glob("outputs/*/*")) <= 32_000_000


def test_status_folder_and_environment(ken):
    ken.write({".env": "APP_SECRET=from-dotenv\n", "sub/a": ""})
    ken.commit()
    env = {"OPENAI_API_KEY": "made-up-key", "AWS_SECRET_ACCESS_KEY": "the-users-own"}
    commands = ("env | tr a-z A-Z", "exit 3", "pwd")  # in capitals, no value is masked
    shown, failed, folder = run(ken, *commands, env=env, cwd=ken.workspace / "sub")
    assert not any(secret.upper() in shown for secret in (KEY, "made-up-key", "from-dotenv"))
    assert "KEN_SESSION=" in shown and "THE-USERS-OWN" in shown
    assert failed == "[Failed with exit status 3.]"
    assert folder == f"{ken.workspace}\n"


@pytest.mark.anyio
async def test_with_bedrock_commands_get_no_aws_key(ken, monkeypatch):
    from kenning.app.session import Session
    from kenning.protocol.options import Options

    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up-key")
    async with Session.open(ken.workspace, Options(model="bedrock/some-model")) as session:
        assert "made-up-key" not in session._context.env.values()
