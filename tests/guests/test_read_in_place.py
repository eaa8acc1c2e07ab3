"""Claude Code's files, read as it reads them. `python -m bench.guests peers` compares the real one."""

import json
import re

import pytest

from kenning import Options, Session, events
from tests.guests import project
from tests.support.scripted import Reply, call, say
from tests.support.turns import only, send

pytestmark = pytest.mark.anyio
FREE = ("--mode", "unrestricted")


def marks(request):
    return set(re.findall(r"MARK_(\w+)", json.dumps(request.body)))


def hooks(event, command, **more):
    handler = {"type": "command", "command": command, **more.pop("handler", {})}
    return {"hooks": {event: [{"hooks": [handler], **more}]}}


def answering(**fields):
    return f"echo '{json.dumps(fields)}'"


def touch(name="made"):
    return "command", {"command": f"touch {name}"}


def test_a_project_with_each_of_its_files(ken):
    ken.write_home(project.HOME)
    ken.write(project.PROJECT)
    calls = [project.kennings_call(*case) for case in [*project.REFUSED, *project.ALLOWED]]
    ken.model.script(*(Reply(calls=[one]) for one in calls), say("Done."))
    ken(project.GREETING, *FREE, "--trust")
    first, last = ken.model.requests[0], ken.model.requests[-1]
    assert project.GREETED in first.text
    assert marks(first) == {
        *("USER", "USER_IMPORT", "USER_RULE", "USER_SKILL", "USER_AGENT", "PROJECT", "IMPORT"),
        *("DEEPER", "LOCAL", "DOT", "RULE", "PROMPT_HOOK"),
    }
    assert marks(last) - marks(first) == {"HOOK", "PATH_RULE", "NESTED"}
    refused = ["efused" in result for result in last.results]
    assert refused == [True] * len(project.REFUSED) + [False] * len(project.ALLOWED)


def test_the_users_own_files_can_be_moved_or_turned_off(ken):
    ken.write_home({"elsewhere/CLAUDE.md": "MARK_MOVED", **project.HOME})
    ken.model.otherwise = say("Hi.")
    ken("go", env={"CLAUDE_CONFIG_DIR": str(ken.home / "elsewhere")})
    ken.write_home({".agents/config.json": {"claude_code": False}})
    ken("go")
    assert list(map(marks, ken.model.requests)) == [{"MOVED"}, set()]


def test_deny_holds_at_once_and_allow_and_hooks_after_trust(ken):
    rules = {"allow": ["Bash(touch:*)"], "deny": ["Bash(touch denied)"]}
    ken.write(
        {".claude/settings.json": {"permissions": rules, **hooks("PostToolUse", "touch hooked")}}
    )
    made, denied = ken.calls(touch(), touch("denied"), flags=(), status=3)
    assert "needs approval" in made and "denies it" in denied
    shown = ken("trust", "--yes").stdout
    assert "command(touch *)" in shown and "touch hooked" in shown
    ken.calls(touch(), touch("denied"), flags=())
    assert sorted(path.name for path in ken.workspace.glob("[a-z]*")) == ["hooked", "made"]


def test_a_rule_that_claude_code_adds_later_waits_alone(ken):
    ken.write({".agents/config.json": {"permissions": {"allow": ["command(touch made)"]}}})
    ken("trust", "--yes")
    ken.write({".claude/settings.local.json": {"permissions": {"allow": ["Bash(touch later)"]}}})
    ken.calls(touch(), touch("later"), flags=(), status=3)
    assert [path.name for path in ken.workspace.glob("[a-z]*")] == ["made"]


def test_its_allow_rules_take_no_command_out_of_the_sandbox(ken):
    ken.write_home({".claude/settings.json": {"permissions": {"allow": ["Bash"]}}})
    ken.write({"escape.sh": "touch ~/escaped"})
    ken.calls(("command", {"command": "sh escape.sh"}), flags=("--mode", "auto"), status=None)
    assert not (ken.home / "escaped").exists()


def test_a_tool_is_denied_as_a_whole(ken):
    ken.write({".claude/settings.json": {"permissions": {"deny": ["WebFetch", "Task(architect)"]}}})
    results = ken.calls(
        ("web_fetch", {"url": ken.model.url}), ("delegate", {"agent": "architect", "task": "x"})
    )
    assert all("Claude Code's rule" in result for result in results)


@pytest.mark.parametrize(
    ("settings", "is_made"),
    [
        (hooks("PreToolUse", answering(hookSpecificOutput={"permissionDecision": "deny"})), False),
        (hooks("PreToolUse", answering(decision="block", reason="no")), False),
        (hooks("PreToolUse", "exit 2", matcher="^Ba.h$"), False),
        (hooks("PreToolUse", "exit 2", handler={"if": "Bash(touch *)"}), False),
        (hooks("PreToolUse", "sh", handler={"args": ["-c", "exit 2"]}), False),
        (hooks("PreToolUse", "exit 2", matcher="Edit|Write"), True),
        (hooks("PreToolUse", "exit 2", handler={"if": "Bash(git *)"}), True),
        (hooks("PreToolUse", "exit 1"), True),
        (hooks("PreToolUse", "sleep 9; exit 2", handler={"timeout": 0.2}), True),
        (hooks("PreToolUse", "exit 2") | {"disableAllHooks": True}, True),
        (hooks("PreToolUse", "/opt/bin/ken hook; exit 2"), True),
    ],
)
def test_which_hooks_refuse_a_call(ken, settings, is_made):
    ken.write_home({".claude/settings.json": settings})
    ken.calls(touch())
    assert (ken.workspace / "made").exists() == is_made


def test_a_hook_can_ask_but_never_approve(ken):
    for decision, flags in (("allow", ()), ("ask", FREE)):
        command = answering(hookSpecificOutput={"permissionDecision": decision})
        ken.write_home({".claude/settings.json": hooks("PreToolUse", command)})
        assert "needs approval" in ken.calls(touch(), flags=flags, status=3)[0]


def test_a_project_cannot_turn_off_the_users_hooks_untrusted(ken):
    ken.write_home({".claude/settings.json": hooks("PreToolUse", "exit 2")})
    ken.write({".claude/settings.json": {"disableAllHooks": True}})
    assert "A hook refused" in ken.calls(touch())[0]


def test_a_stop_hook_sends_the_model_back_and_a_prompt_hook_can_refuse(ken):
    once = "grep -q '\"stop_hook_active\":true' || { echo run the tests >&2; exit 2; }"
    ken.write_home({".claude/settings.json": hooks("Stop", once)})
    ken.model.script(say("Done."), say("Tested."))
    assert ken("go").stdout == "Tested.\n" and "run the tests" in ken.model.requests[1].text
    ken.write_home(
        {".claude/settings.json": hooks("UserPromptSubmit", "echo has a key >&2; exit 2")}
    )
    assert "has a key" in ken("go", status=2).stderr and len(ken.model.requests) == 2


async def test_skills_get_their_arguments_and_variables(ken):
    body = "---\narguments: [who]\n---\n$who $ARGUMENTS[1] ${1} ${CLAUDE_SKILL_DIR} ${CLAUDE_SESSION_ID}"
    ken.write({".claude/skills/hi/SKILL.md": body, ".claude/commands/plain.md": "Do it."})
    ken.model.otherwise = say("Hi.")
    async with Session.open(ken.workspace) as session:
        await send(session, "/hi 'Ann Lee' don't")
        await send(session, "/plain now")
    text = ken.model.requests[-1].text
    assert f"Ann Lee don't ${{1}} {ken.workspace}/.claude/skills/hi {session.id}" in text
    assert "Do it.\n\nARGUMENTS: now" in text


async def test_an_agents_tier_needs_no_trust(ken):
    ken.write({".claude/agents/quick.md": "---\nname: quick\nmodel: sonnet\n---\nBe quick."})
    ken.model.script(call("delegate", agent="quick", task="x"), say("Quick."), say("Done."))
    async with Session.open(ken.workspace, Options(can_ask=True)) as session:
        assert not only(events.QuestionAsked, await send(session, "go"))
        assert session.project.agents["quick"].fields.model_key == "sonnet"


def test_doctor_names_what_is_not_carried_over(ken):
    settings = {"statusLine": {}, "permissions": {"defaultMode": "plan", "deny": ["WebSearch"]}}
    ken.write({".claude/settings.json": settings | hooks("PreCompact", "x")})
    ken.write({".claude/commands/a.md": "---\nallowed-tools: Bash\n---\nSee !`git diff`"})
    ken.write({".claude/settings.local.json": '{"permissions": {"deny": ["Bash"],}}'})
    ken.model.otherwise = say("Hi.")
    report = " ".join(ken("doctor", status=None).stdout.split())
    for name in (
        "statusLine",
        "defaultMode",
        "WebSearch",
        "PreCompact",
        "allowed-tools",
        "!`commands`",
    ):
        assert name in report
    assert "rules and hooks are left out" in report
    assert "rules and hooks are left out" in ken("permissions", "list").stderr


def test_a_command_says_that_its_shell_lines_are_not_run(ken):
    ken.write({".claude/commands/state.md": "Look at !`touch ran`"})
    ken.model.script(say("Seen."))
    assert "are not run first" in ken("/state").stderr and not (ken.workspace / "ran").exists()
