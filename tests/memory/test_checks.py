"""Rules on code, commits and what must go with a change, in a turn and in `ken check`."""

import json
import os

import pytest

from kenning import events
from tests.memory.helpers import add, extracts, notes, session_in
from tests.support.scripted import Reply, say
from tests.support.turns import send
from tests.undo.helpers import edit, put, sh

pytestmark = pytest.mark.anyio

NO_PRINT = r"code(src/**/*.{py,pyi}, \bprint\()"
FREE = ("--mode", "unrestricted")


def turn(ken, *steps, status=0):
    """Returns how often the model was sent back."""
    ken.model.script(*steps)
    ken.model.otherwise = say("Done.")
    ken("go", *FREE, status=status)
    return ken.model.requests[-1].text.count("<rules>")


@pytest.fixture
def no_print(ken):
    ken.write({"src/old.py": "print('old')\nx = 1\n"})
    ken.commit()
    return ken.json("memory", "add", "Use the logger", "--forbid", NO_PRINT)["id"]


@pytest.mark.parametrize(
    "step",
    [
        edit("src/old.py", "x = 1", "x = 2"),
        edit("src/old.py", "print('old')", "if x:\n    print('old')"),
        put("scripts/a.py", "print(1)\n"),
        sh("mv src/old.py src/new.py"),
    ],
)
def test_old_code_and_other_files_are_not_blamed(ken, no_print, step):
    assert turn(ken, step) == 0 and "Refused" not in ken.model.requests[-1].results[0]
    ken("check")


def test_a_turn_that_ends_with_a_rule_broken_exits_with_3(ken, no_print):
    assert turn(ken, sh("echo 'print(2)' >> src/old.py"), status=3) == 3
    shown = ken("memory", "show", no_print).stdout
    assert "caught 1 time" in shown and "src/old.py:3: print(2)" in shown


def test_old_code_may_be_moved_in_two_calls(ken, no_print):
    assert (
        turn(ken, edit("src/old.py", "print('old')\n", ""), put("src/b.py", "print('old')\n")) == 0
    )
    assert ken.read("src/b.py")


def test_a_turn_that_is_cut_short_names_what_it_left(ken, no_print):
    ken.model.script(sh("echo 'print(2)' >> src/old.py"), sh("true"))
    done = ken("go", *FREE, "--max-steps", "1", status=None)
    assert done.returncode and "Left broken" in done.stderr and "src/old.py:3" in done.stderr


def test_a_rule_for_one_agent_covers_only_what_it_changed(ken):
    ken("memory", "add", "Be quiet", "--agent", "assistant", "--forbid", "code(*.py, print)")
    task = Reply(calls=[("delegate", {"task": "work", "agent": "assistant"})])
    assert turn(ken, sh("echo 'print(1)' > a.py"), task, sh("echo 'print(2)' > b.py"), status=3)
    assert "b.py:1" in (sent := ken.model.requests[-1].text) and "a.py:1" not in sent


def test_ken_check_blames_neither_a_touch_nor_the_other_side_of_a_range(ken, no_print):
    ken("memory", "add", "Generated", "--forbid", "edit(src/**)")
    os.utime(ken.workspace / "src/old.py", (1, 1))
    ken("check")
    ken.git("branch", "side")
    ken.write({"src/old.py": "x = 1\n"})
    ken.commit()
    ken("check", "HEAD..side")


def test_a_delegate_is_held_to_it_too(ken, no_print):
    delegated = [Reply(calls=[("delegate", {"task": "work"})]), sh("echo 'print(2)' > src/a.py")]
    assert turn(ken, *delegated, status=3)


async def test_the_user_can_waive_a_check_once(ken, model, no_print):
    write = put("src/a.py", "print(1)\n")
    async with session_in(ken, can_ask=True) as session:
        model.script(write, write)
        assert (await send(session, "go", answers=["yes"]))[-1].outcome == "done"
        model.script(put("src/b.py", "print(1)\n"))
        await send(session, "again")
        assert (ken.workspace / "src/a.py").exists() and not (ken.workspace / "src/b.py").exists()
        await send(session, f"/memory waive {no_print}")
        model.script(put("src/b.py", "print(1)\n"))
        assert (await send(session, "again"))[-1].outcome == "done" and ken.read("src/b.py")


@pytest.mark.parametrize(
    ("steps", "is_met"),
    [
        ([put("docs/a", "")], True),
        ([put("src/a", ""), sh("cd . && sh ok.sh 2>&1")], True),
        ([sh("touch src/a && sh ok.sh")], True),
        ([put("src/a", "")], False),
        ([sh("sh ok.sh"), put("src/a", "")], False),
        ([put("src/a", ""), sh("sh ok.sh 1")], False),
        ([put("src/a", ""), sh("sh ok.sh 1 | tail")], False),
        ([put("src/a", ""), sh("sh ok.sh 1 || true")], False),
        ([put("src/a", ""), sh("sh ok.sh 1; echo sh ok.sh")], False),
        ([sh("sh ok.sh && touch src/a")], False),
        ([put("src/a", ""), sh("cd . # go\n(A=1 sh ok.sh) &> /dev/null")], True),
        ([put("src/a", ""), sh("bash -c 'sh ok.sh'")], True),
        ([put("src/a", ""), sh("bash -c 'sh ok.sh 1 || true'")], False),
        ([put("src/a", ""), sh("echo 'Fix it; sh ok.sh passes'")], False),
        ([put("src/a", ""), sh("echo $(sh ok.sh 1)")], False),
        ([put("src/a", ""), sh("sh ok.sh 1 |\n tail")], False),
    ],
)
def test_a_required_command_must_have_succeeded_since_the_last_change(ken, steps, is_met):
    ken.write({"ok.sh": "exit ${1:-0}\n", "src/old": ""})
    ken("memory", "add", "Test it", "--require", "command(sh ok.sh *)", "--when", "src/**")
    assert (turn(ken, *steps, status=0 if is_met else 3) == 0) == is_met


def test_a_required_edit_sends_the_model_back(ken):
    ken("memory", "add", "Log changes", "--require", "edit(CHANGELOG.md)")
    assert turn(ken) == 0
    assert turn(ken, put("a", "1"), say("Done."), put("CHANGELOG.md", "a")) == 1


def test_commit_messages_are_held_before_and_after(ken):
    ken.commit("An old message")
    ken("memory", "add", "Conventional commits", "--require", "commit(^(fix|feat): .+$)")
    ken("memory", "add", "No credits", "--forbid", "commit(^Co-Authored-By)")
    commit = "git commit -q --allow-empty"
    steps = [
        sh(f"{commit} -m 'Did it'"),
        sh(f"{commit} -m 'fix: a' -m 'Co-Authored-By: x'"),
        sh(f"echo Oops | {commit} -F -"),
        say("Done."),
        sh(f"{commit} --amend -m 'fix: a' -m 'And why'"),
    ]
    assert turn(ken, *steps) == 1
    assert ken.git("log", "--format=%s").splitlines() == ["fix: a", "An old message"]
    ken.git("commit", "--allow-empty", "-m", "Mine")
    assert "Conventional commits" in ken("check", "HEAD~2", status=1).stdout


def test_no_pattern_runs_for_long(ken):
    ken.commit()
    ken("memory", "add", "Slow", "--forbid", "code(*.txt, ^(a|aa|a?)+(?<!b)$(?=c))")
    ken.write({"a.txt": "a" * 5000 + "!\n"})
    assert "Simplify its pattern" in ken("check", status=1).stderr


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        (("--forbid", "code(*.py)"), "code(GLOB, REGEX)"),
        (("--forbid", "code(*.py, print()"), "not a regular expression"),
        (("--forbid", "code(*.py, (a{1000}){1000})"), "repeat"),
        (("--require", "read(a)"), "cannot be required"),
        (("--when", "src/**"), "goes with --require"),
    ],
)
def test_a_bad_rule_says_what_to_mend(ken, flags, error):
    assert error in ken("memory", "add", "Rule", *flags, status=2).stderr


def test_ken_check_holds_any_diff(ken, no_print):
    ken.write({"src/old.py": "print('old')\n++ x\nprint(2)\n", 'src/é "b".py': "\r\nprint(3)\r\n"})
    expected = [
        'src/old.py:3: "Use the logger" (print(2))',
        'src/é "b".py:2: "Use the logger" (print(3))',
    ]
    assert ken("check", status=1).stdout.splitlines() == expected
    ken("check", "--staged")
    ken.git("add", "-A")
    assert ken("check", "--staged", status=1).stdout.splitlines() == expected
    ken.commit()
    ken("check")
    for revision in ("HEAD~1", "HEAD~1..HEAD"):
        assert ken("check", revision, status=1).stdout.splitlines() == expected
    assert "no revision" in ken("check", "nonsense", status=2).stderr


def test_shared_checks_hold_in_a_fresh_clone_and_survive_an_export(ken, no_print, tmp_path):
    flags = "--require", "edit(CHANGELOG.md)", "--when", "src/**"
    ken("memory", "share", no_print, ken.json("memory", "add", "Log changes", *flags)["id"])
    assert b'require="edit(CHANGELOG.md)" when="src/**"' in ken.read(".agents/knowledge.md")
    with (ken.workspace / ".agents/knowledge.md").open("a") as file:
        file.write('- No eval <!-- forbid="code(*.py, \\beval\\b)" -->\n')
    ken.write({"src/a.py": "print(eval(x))\n"})
    elsewhere = {"XDG_DATA_HOME": str(tmp_path / "ci")}
    assert len(ken("check", env=elsewhere, status=1).stdout.splitlines()) == 3
    exported = ken("memory", "export").stdout
    (ken.workspace / ".agents/knowledge.md").unlink()
    ken("memory", "import", "-", input=exported, env=elsewhere)
    assert "CHANGELOG.md must change too" in ken("check", env=elsewhere, status=1).stdout


def test_compile_proposes_tried_checks_for_an_instruction_file(ken, model):
    ken.write({"AGENTS.md": "# Style\n\n- No print\n- Be kind\n- No eval\n", "a.py": "print(1)\n"})
    ken.commit()
    good = {"rule": 1, "forbid": r"code(*.py, print\()", "breaks": "print(x)", "passes": "log(x)"}
    extracts(model, good, good | {"rule": 3, "breaks": "eval(x)"})
    done = ken("memory", "compile")
    assert "1 existing line" in done.stdout and "lets its own example through" in done.stderr
    ken.write({"b.py": "print(2)\n"})
    ken("check")
    [waiting] = ken.json("memory", "review")
    ken("memory", "review", waiting["id"], "--confirm")
    assert '"No print"' in ken("check", status=1).stdout
    extracts(model)
    ken("memory", "compile")
    assert "No print" not in model.side_requests[-1].text


@pytest.mark.parametrize(("line", "returns"), [("ver = 1", 1), ("made up", 0)])
def test_a_review_sends_the_model_back_once_for_a_line_that_it_quotes(
    ken, model, knowledge, line, returns
):
    add(knowledge, "Do not abbreviate names", id="a")
    extracts(model, {"rule": "a", "line": line, "why": "It is short."})
    assert turn(ken, put("a.py", "ver = 1\n"), put(".env", "ver = 2\n")) == returns
    [asked] = model.side_requests
    assert "Do not abbreviate" in asked.text and "1: ver = 1" in asked.text


def test_a_setting_turns_the_review_off(ken, model, knowledge):
    add(knowledge, "Do not abbreviate names")
    ken.write_home({".agents/config.json": {"memory": {"review_changes": False}}})
    assert turn(ken, put("a.py", "ver = 1\n")) == 0 and not model.side_requests


@pytest.mark.parametrize(
    "step", [put("a.rs", "unsafe { map(f) }\n"), sh("echo 'unsafe { map(f) }' > a.rs")]
)
def test_a_rule_arrives_with_the_code_that_it_bears_on(ken, model, knowledge, step):
    knowledge.import_items(notes(300))
    add(knowledge, "An unsafe block needs a SAFETY comment")
    ken("memory", "index")
    turn(ken, step)
    assert "SAFETY" not in model.requests[0].text and "SAFETY" in model.requests[1].results[0]


async def test_of_too_many_pinned_rules_the_relevant_win_over_the_new(ken, model, knowledge):
    old = [
        add(knowledge, f"Invoices in region {n} are rounded to cents", scope="user")
        for n in range(16)
    ]
    lines = [json.dumps({"text": item.text, "scope": "user"}) for item in notes(150)]
    ken("memory", "import", "-", input="\n".join(lines))
    async with session_in(ken) as session:
        [recalled] = [
            e for e in await send(session, "round the invoices") if isinstance(e, events.Recalled)
        ]
    assert {item.id for item in old} <= {item.id for item in recalled.items} and recalled.omitted


def test_a_line_that_was_committed_must_be_mended_in_git_too(ken, no_print):
    steps = [sh("echo 'print(2)' >> src/old.py && git commit -qam Debug"), say("Done.")]
    steps += [edit("src/old.py", "print(2)", "log(2)"), say("Done."), sh("git commit -qam Mend")]
    assert turn(ken, *steps) == 2 and "still in HEAD" in ken.model.requests[-1].text
    ken("check", "HEAD~2..HEAD")


def test_a_check_can_except_files_and_their_absence_is_said(ken):
    ken.commit()
    assert "no checks" in ken("check").stderr
    ken("memory", "add", "No print", "--forbid", r"code(*.py !cli.py !tools/**, print\()")
    ken("memory", "add", "No eval", "--forbid", r"code(!a.py, eval\()")
    ken.write(dict.fromkeys(("a.py", "src/cli.py", "tools/b.py"), "print(eval(x))\n"))
    done = ken("check", status=1)
    found = [line.split(" (")[0] for line in done.stdout.splitlines()]
    assert not done.stderr and sorted(found) == [
        'a.py:1: "No print"',
        'src/cli.py:1: "No eval"',
        'tools/b.py:1: "No eval"',
    ]


def test_installed_packages_are_not_blamed_though_git_does_not_ignore_them(ken):
    ken("memory", "add", "No print", "--forbid", r"code(*.py, print\()")
    ken.commit()
    assert "ken check origin/main" in ken("check").stderr
    assert turn(ken, sh("mkdir -p e/lib; touch e/pyvenv.cfg; echo 'print(1)' > e/lib/a.py")) == 0
    assert len(ken.model.requests) == 2 and not ken("check").stdout


def test_checking_a_diff_again_catches_nothing_more(ken):
    ken("memory", "add", "No print", "--forbid", r"code(*.py, print\()")
    ken.commit()
    ken.write({"a.py": "print(1)\n"})
    for _ in range(2):
        ken("check", status=1)
    assert ken.json("memory", "list")[0]["catches"] == 1


def test_a_glob_that_fits_no_file_is_pointed_out(ken):
    ken.write({"src/a.py": ""})
    assert "No file fits scr/**" in ken("memory", "add", "A", "--forbid", "code(scr/**, x)").stderr
    assert "No file" not in ken("memory", "add", "B", "--forbid", "code(src/**, x)").stderr


async def test_a_first_refusal_says_how_the_user_can_be_asked(ken, no_print):
    ken.model.script(put("src/a.py", "print(1)\n"))
    async with session_in(ken, can_ask=True) as session:
        await send(session, "go")
    assert "they are then asked" in ken.model.requests[1].results[0]


def test_a_range_that_git_cannot_compare_is_no_pass(ken, no_print):
    ken.commit()
    ken.git("checkout", "-q", "--orphan", "apart")
    ken.write({"src/new.py": "print(1)\n"})
    ken.commit("Apart")
    assert "fetch the whole history" in ken("check", "main..HEAD", status=1).stderr
