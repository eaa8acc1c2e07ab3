"""Guards and modes hold, however a call is spelled and whichever way it comes."""

import pytest

from kenning import Project, Session
from kenning.config.trust import revoke_trust
from kenning.permissions.rules import parse_rule
from kenning.protocol.effects import Run, Write
from tests.support.scripted import say
from tests.web.served import Served


@pytest.mark.parametrize(
    ("pattern", "caught", "free"),
    [
        (
            "git push --force *",
            ["git push -f", "git push -uf o m", "git push o +m"],
            "git push -u o m",
        ),
        ("git push -f *", ["git push --force"], "git fetch -f"),
        ("pip *", ["pip3 install a", "pip3.12 list", "python3 -m pip install a"], "pipx run a"),
        ("npm install *", ["npm i", "npm add a", "npm -g i a"], "npm info a"),
        ("git commit --no-verify *", ["git commit -n", "git commit -anm x"], "git commit -am x"),
        ("rm -rf *", ["rm --recursive --force a", "rm -fR a"], "rm a"),
        ("git push", ["git push origin main", "git -C . push"], "git pull"),
        ("npm:*", ["npm ci", "npm"], "pnpm ci"),
    ],
)
def test_a_rule_holds_for_everyday_spellings(tmp_path, pattern, caught, free):
    rule = parse_rule(f"command({pattern})")
    assert [line for line in [*caught, free] if rule.matches(Run(line), tmp_path)] == caught


def test_a_guard_refuses_other_spellings(ken):
    spellings = {
        "git push --force *": "git push -f",
        "pip *": "pip3 --version",
        "npm install *": "npm i --help",
        "git commit --no-verify *": "git commit -n",
        "git tag": "git tag v1",
        "yarn:*": "yarn --version",
    }
    for number, pattern in enumerate(spellings):
        ken("memory", "add", f"Rule {number}", "--forbid", f"command({pattern})")
    results = ken.calls(*(("command", {"command": line}) for line in spellings.values()))
    assert all(f'said: "Rule {number}"' in result for number, result in enumerate(results))


def test_a_path_rule_ignores_case_where_the_file_system_does(tmp_path):
    for name in ("mac", "linux"):
        (tmp_path / name).mkdir()
    (tmp_path / "MAC").symlink_to("mac")
    rule = parse_rule("edit(gen/**)")
    found = [
        rule.matches(Write(tmp_path / name / "GEN/a"), tmp_path / name) for name in ("mac", "linux")
    ]
    assert found == [True, False]


@pytest.mark.anyio
async def test_an_open_conversation_loses_the_mode_of_a_workspace_that_is_no_longer_trusted(ken):
    ken.write({".agents/config.json": {"mode": "auto"}})
    (project := Project(ken.workspace)).trust()
    async with Session(project) as session:
        assert session.mode == "auto"
        revoke_trust(project.root)
        project.reload()
        assert session.mode == "smart"
    await project.close()


def test_the_web_api_cannot_enter_unrestricted(ken):
    served = Served(ken)
    try:
        session = f"/api/sessions/{served('POST', '/api/sessions', {})['id']}/status"
        served("PATCH", session, {"mode": "unrestricted"}, status=400)
        assert served("PATCH", session, {"mode": "auto"})["mode"] == "auto"
    finally:
        served.stop()


@pytest.mark.parametrize(
    ("first", "flags", "then"),
    [("plan", (), "plan"), ("unrestricted", (), "smart"), ("plan", ("--mode", "ask"), "ask")],
)
def test_resuming_keeps_a_stricter_mode_and_regains_no_wider_one(ken, model, first, flags, then):
    model.script(say("Hi."))
    ken("--mode", first, "hi")
    assert f"Mode: {then}" in ken("--continue", *flags, "/mode").stdout


def test_a_mode_that_was_chosen_after_the_last_message_is_kept(ken, model):
    model.script(say("Hi."))
    ken("hi")
    ken("--continue", "/mode plan")
    assert "Mode: plan" in ken("--continue", "/mode").stdout


def test_a_new_agent_does_not_take_the_reviewers_place(ken):
    assert "without its limits" in ken("agent", "create", "reviewer", status=2).stderr


@pytest.mark.parametrize(
    "content",
    [
        b'- No npm\n<!-- forbid="command(npm *)" -->\n- Other\n',
        b'- No npm\r\n\r\n<!-- forbid="command(npm *)" -->\r\n',
        b'- Le caf\xe9\n- No npm <!-- forbid="command(npm *)" -->\n',
        '- No npm <!-- forbid="command(npm *)" -->\n'.encode("utf-16"),
    ],
)
def test_a_shared_guard_holds_however_the_file_was_saved(ken, content):
    ken.write({".agents/knowledge.md": content})
    ken("trust", "--yes")
    assert 'said: "No npm"' in ken.calls(("command", {"command": "npm ci"}))[0]
