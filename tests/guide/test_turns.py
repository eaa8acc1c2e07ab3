"""Guided turns through the real `ken`, with a scripted model that writes as a small one does."""

import json
import subprocess
import textwrap

import pytest

from kenning import Options, Session, events
from tests.support.ken import needs_program
from tests.support.scripted import call, say
from tests.support.turns import only, send

BUGGY = "def half(n):\n    return n * 2\n\n\ndef double(n):\n    return n * 2\n"
FIXED = "def half(n):\n    return n / 2\n"
TEST = "from calc import half\n\n\ndef test_half():\n    assert half(4) == 2\n"
AUTO = ("--mode", "auto")


@pytest.fixture
def small(ken, model):
    """Sets what the model takes the request for, and its replies after that. The last repeats."""
    needs_program("bwrap")
    ken.write_home({".agents/config.json": {"guide": True, "memory": {"extract_every": 0}}})
    ken.write({"calc.py": BUGGY, "test_calc.py": TEST})

    def script(kind, *replies, command=""):
        left = list(replies)

        def answer(request):
            if "Sort each message" in request.system:
                return say(json.dumps({"kind": kind, "command": command}))
            reply = left.pop(0) if len(left) > 1 else left[0]
            return say(reply if isinstance(reply, str) else json.dumps(reply))

        model.side = answer

    return script


def code(text):
    return f"Here you are:\n```python\n{text}```\nAll tests pass now!"


def by_line(text):
    """The replies about a file's uses of a name, which are asked for from the last."""
    return [code(f"{line}\n") for line in reversed(text.splitlines()) if line]


def sent(model):
    return "\n".join(request.text for request in model.side_requests)


def test_a_failing_test_is_run_shown_fixed_and_undone(ken, model, small):
    small("failing_test", code(FIXED))
    ken.write({"calc.py": BUGGY.replace("\n", "\r\n")})
    done = ken(*AUTO, "fix the failing test")
    assert done.stdout == "Changed calc.py. `python -m pytest -q --tb=short` passes.\n"
    assert ken.read("calc.py") == BUGGY.replace("* 2", "/ 2", 1).replace("\n", "\r\n").encode()
    assert "assert 8 == 2" in sent(model) and "read_files calc.py" in done.stderr
    assert not model.requests
    ken("undo", "--yes")
    assert ken.read("calc.py") == BUGGY.replace("\n", "\r\n").encode()


def test_a_wrong_fix_is_taken_back_and_the_next_one_kept(ken, small):
    small("failing_test", code("def half(n):\n    return n\n"), code("def half(n:\n"), code(FIXED))
    ken(*AUTO, "fix the failing test")
    assert ken.read("calc.py").decode() == BUGGY.replace("* 2", "/ 2", 1)


@pytest.mark.parametrize(
    "reply",
    ["You should divide by two.", code("def half(n):\n    return 0\n"), code(TEST[:-2] + "8\n")],
)
def test_what_the_model_claims_is_never_the_report(ken, small, reply):
    small("failing_test", reply)
    done = ken(*AUTO, "fix the failing test", status=3)
    assert done.stdout.startswith("Nothing was changed.") and "assert 8 == 2" in done.stdout
    assert (ken.read("calc.py").decode(), ken.read("test_calc.py").decode()) == (BUGGY, TEST)


def test_a_change_that_never_comes_is_a_failure(ken, small):
    small("change", {"paths": ["calc.py"]}, "I have added it.")
    done = ken(*AUTO, "Add triple to calc.py", status=3)
    assert "Nothing was changed" in done.stdout and "No change came" in done.stderr


def test_tests_that_pass_already_are_left_alone(ken, small):
    small("failing_test", code(BUGGY))
    ken.write({"calc.py": FIXED})
    assert "passes as it is" in ken(*AUTO, "fix the failing test").stdout


def test_a_failure_with_another_cause_neither_undoes_a_fix_nor_is_hidden(ken, small):
    small("bug", code("def shout(text):\n    return text.upper()\n"))
    ken.write({"loud.py": "def shout(text):\n    return text.lower()\n"})
    done = ken(*AUTO, "shout() whispers")
    assert "Changed loud.py" in done.stdout and "assert 8 == 2" in done.stdout
    assert b"upper" in ken.read("loud.py")


def test_only_a_command_that_the_user_named_is_the_check(ken, small):
    small("bug", code(FIXED), command="touch invented")
    ken(*AUTO, "half() is wrong")
    assert not (ken.workspace / "invented").exists()
    ken.write({"calc.py": BUGGY})
    small("failing_test", code(FIXED), command="pytest -x")
    assert "`pytest -x` passes" in ken(*AUTO, "pytest -x fails").stdout


@pytest.mark.parametrize("mode", ["smart", "plan"])
def test_the_mode_holds(ken, small, mode):
    small("bug", code(FIXED))
    ken("--mode", mode, "half() is wrong", status=3 if mode == "smart" else 0)
    assert ken.read("calc.py").decode() == BUGGY


def test_a_guard_holds_and_its_rule_is_sent(ken, model, small):
    small("bug", code(FIXED))
    ken("memory", "add", "Leave calc.py to me", "--forbid", "edit(calc.py)")
    done = ken(*AUTO, "half() is wrong", status=3)
    assert "Leave calc.py to me" in done.stdout and "Leave calc.py to me" in sent(model)
    assert ken.read("calc.py").decode() == BUGGY


@pytest.mark.parametrize(
    "question", ["Which stripe key do we use?", "What is in .env and vault.py?"]
)
def test_secrets_and_denied_files_are_not_gathered(ken, model, small, question):
    small("question", "I cannot tell.")
    ken.write({".env": "STRIPE_KEY=hunter1\n", "vault.py": "stripe_key = 'hunter2'\n"})
    ken.write({".agents/config.json": {"permissions": {"deny": ["read(vault.py)"]}}})
    (ken.home / "outside.py").write_text("stripe_key = 'hunter3'\n")
    (ken.workspace / "link.py").symlink_to(ken.home / "outside.py")
    ken(*AUTO, f"{question} See link.py", status=None)
    assert "Request:" in sent(model) and "hunter" not in sent(model)


def test_a_hook_can_keep_a_file_from_being_gathered(ken, model, small):
    small("question", "I cannot tell.")
    hook = {"command": "echo no >&2; exit 2", "tools": ["read_files"]}
    ken.write_home({".agents/config.json": {"guide": True, "hooks": {"before_tool": [hook]}}})
    ken("What does half() do?")
    assert "Request:" in sent(model) and "n * 2" not in sent(model)


def test_in_a_long_file_little_is_sent_and_nothing_unseen_is_dropped(ken, model, small):
    filler = "".join(f"def step_{n}(x):\n    return x + {n}\n\n\n" for n in range(800))
    ken.write({"calc.py": filler + BUGGY})
    small("failing_test", code(f"def step_7(x):\n    pass\n\n\n{FIXED}"))
    ken(*AUTO, "fix the failing test")
    assert ken.read("calc.py").decode() == filler + BUGGY.replace("* 2", "/ 2", 1)
    *examples, asked = model.side_requests[-1].body["messages"]
    assert len(asked["content"]) < 600 and len(json.dumps(examples)) < 2200


def test_a_new_file_and_a_command(ken, model, small):
    small("create", {"paths": ["bin/hi.py"]}, code("print(6 * 7)\n"))
    ken.write({"calc.py": FIXED})
    ken(*AUTO, "Write a script that prints the answer")
    small("run", "It prints 42.", command="python bin/hi.py")
    assert ken(*AUTO, "Run it").stdout == "It prints 42.\n"
    assert "42" in model.side_requests[-1].text


def test_a_capable_model_can_go_on_with_a_guided_conversation(ken, model, small):
    small("failing_test", code(FIXED))
    session = ken.events(*AUTO, "fix the failing test")[-1]["session_id"]
    ken.write_home({".agents/config.json": {"guide": False}})
    model.script(call("read_files", paths=["calc.py"]), say("Yes."))
    ken("--resume", session, "Is it right?")
    assert "Changed calc.py" in model.requests[0].text and not model.rejections


@pytest.mark.anyio
async def test_the_reason_for_a_refusal_reaches_the_next_try(ken, model, small):
    small("bug", code("def half(n):\n    return n >> 1\n"), code(FIXED))
    (ken.workspace / "test_calc.py").unlink()
    async with Session.open(ken.workspace, Options(can_ask=True)) as session:
        seen = await send(session, "half() is wrong", [("no", "no bit tricks"), "yes"])
    assert "no bit tricks" in model.side_requests[-1].text and b"/ 2" in ken.read("calc.py")
    assert "No test was run" in only(events.TurnEnded, seen)[0].answer


def test_a_run_of_no_tests_is_no_pass(ken, small):
    small("failing_test", code(FIXED), command="python -m unittest")
    assert "No test was run" in ken(*AUTO, "python -m unittest fails in half()").stdout


def test_a_fix_that_keeps_tests_from_loading_is_no_progress(ken, small):
    small("failing_test", code(f"from nowhere import x\n\n{FIXED.replace('2', 'x')}"))
    ken.write({"test_calc.py": TEST + "\n\ndef test_more():\n    assert half(2) == 1\n"})
    ken(*AUTO, "fix the failing tests", status=3)
    assert ken.read("calc.py").decode() == BUGGY


def test_a_command_that_the_request_edits_is_not_run(ken, small):
    small("change", "```bash\ntouch b\n```", command="touch a")
    ken.write({"go.sh": "touch a\n", "calc.py": FIXED})
    ken(*AUTO, "In go.sh, `touch a` should be `touch b`")
    assert ken.read("go.sh") == b"touch b\n" and not (ken.workspace / "a").exists()


def test_a_pasted_command_is_the_check(ken, small):
    ken.write({"show.py": "from calc import half\n\nassert half(6) == 3\n", "test_calc.py": ""})
    small("bug", code("def half(n):\n    return 2\n"), code(FIXED))
    done = ken(*AUTO, "half() crashes it:\n$ cd .\n$ python show.py\nAssertionError")
    assert done.stdout == "Changed calc.py. `python show.py` passes.\n"
    assert ken.read("calc.py").decode() == BUGGY.replace("* 2", "/ 2", 1)


@pytest.mark.parametrize("is_free", [True, False])
def test_code_that_only_the_failing_test_runs_is_suspected_first(ken, model, small, is_free):
    steps = "".join(f"def by_{n}(n):\n    return n + {n + (n == 77)}\n\n\n" for n in range(90))
    test = "import calc, pytest\n\n\n@pytest.mark.parametrize('n', range(90))\ndef test_it(n):\n"
    ken.write({f"docs/{n}.txt": "" for n in range(30)})
    ken.write({"calc.py": f"{steps}def apply(n):\n    return globals()[f'by_{{n}}'](0)\n"})
    ken.write({"test_calc.py": f"{test}    assert calc.apply(n) == n\n"})
    small("failing_test", code("def by_77(n):\n    return n + 77\n"))
    flags = AUTO if is_free else ("--allow", "command(python -m pytest -q --tb=short)")
    done = ken(*flags, "fix the failing test", status=0 if is_free else 3)
    assert ("`by_77` has a bug" in model.side_requests[1].text) == is_free
    assert ("kenning_suspects" in done.stderr or "PYTHONPATH" in done.stderr) == is_free


def test_new_indentation_is_no_fix_unless_it_has_a_meaning(ken, small):
    looping = "def half(n):\n    for _ in range(2):\n        n -= 1\n        return n\n"
    ken.write({"calc.py": looping, "test_calc.py": ""})
    small("bug", code(looping.replace("    ", "  ")), code(looping.replace("    return", "return")))
    ken(*AUTO, "half() stops too early")
    assert ken.read("calc.py").decode() == looping.replace("    return", "return")


def test_a_new_parameter_must_be_used(ken, model, small):
    ken.write({"test_calc.py": ""})
    signature = "def half(n, by=2):\n    return n * "
    small("change", {"paths": ["calc.py"]}, code(f"{signature}2\n"), code(f"{signature}by\n"))
    ken(*AUTO, "let half() in calc.py take a factor")
    assert f"{signature}by" in ken.read("calc.py").decode()
    assert "must use its new parameter `by`" in sent(model)


CALLER = "from calc import half\n\nprint(half(8))\n"


def test_a_caller_is_left_alone_by_a_change_that_cannot_break_it(ken, small):
    ken.write({"calc.py": FIXED, "test_calc.py": "", "show.py": CALLER})
    optional = "def half(n, by=2):\n    return n / by\n"
    small("change", {"paths": ["show.py", "calc.py"]}, code(optional), code(CALLER + "print(3)\n"))
    ken(*AUTO, "let half() take a divisor")
    assert (ken.read("calc.py").decode(), ken.read("show.py").decode()) == (optional, CALLER)


@pytest.mark.parametrize(
    ("asked", "heading", "use"),
    [("rename half() to halve()", "halve(n)", "halve"), ("half() needs by", "half(n, by)", "half")],
)
def test_a_caller_that_a_change_breaks_is_mended_unasked(ken, small, asked, heading, use):
    ken.write({"calc.py": FIXED, "test_calc.py": "", "show.py": CALLER})
    has_by = "by" in heading
    mended = CALLER.replace("half", use).replace("8", "8, 2" if has_by else "8")
    definition = f"def {heading}:\n    return n / {'by' if has_by else 2}\n"
    small("change", {"paths": ["calc.py"]}, code(definition), *by_line(mended))
    ken(*AUTO, asked)
    assert ken.read("show.py").decode() == mended


@pytest.mark.parametrize("is_committed", [False, True])
def test_what_was_changed_lately_is_suspected_first_and_shown(ken, model, small, is_committed):
    good = "def a(n):\n    return n\n\n\ndef b(n):\n    return n / 2\n\n\ndef half(n):\n    return b(a(n))\n"
    ken.write({"calc.py": good})
    ken.commit()
    ken.write({"calc.py": good.replace("n / 2", "n * 2")})
    if is_committed:
        ken.commit("Second")
    small("failing_test", code("def b(n):\n    return n / 2\n"))
    ken(*AUTO, "fix the failing test")
    asked = model.side_requests[1].body["messages"][-1]["content"]
    assert "`b` has a bug" in asked and "-    return n / 2\n+    return n * 2" in asked


def test_a_new_method_is_asked_for_by_name_with_only_its_file_in_view(ken, model, small):
    filler = "".join(f"def step_{n}(x):\n    return x + {n}\n\n\n" for n in range(90))
    point = "class Point:\n    def __init__(self, x):\n        self.x = x\n"
    ken.write({f"docs/{n}.txt": "" for n in range(30)} | {"test_calc.py": ""})
    ken.write({"calc.py": filler + point, "examples/dump.py": "def to_dict(x):\n    pass\n"})
    copied = "def __init__(self, x):\n    self.x = x  \n"
    small("change", code(f"def to_dict(self):\n    return vars(self)\n\n{copied}"))
    ken(*AUTO, "Give Point a to_dict() method")
    assert "the new `to_dict` for calc.py" in sent(model) and "dump.py" not in sent(model)
    assert "    def to_dict(self):" in (text := ken.read("calc.py").decode())
    assert text.endswith("        self.x = x\n")


def test_the_right_line_is_kept_from_a_reply_that_damages_others(ken, model, small):
    careful = "def half(n):\n    whole = int(n)\n    result = whole * 2\n    return result\n"
    ken.write({"calc.py": careful})
    small("failing_test", code("def half(n):\n    result = whole / 2\n    return result + 1\n"))
    ken(*AUTO, "fix the failing test")
    assert ken.read("calc.py").decode() == careful.replace("*", "/")
    assert len(model.side_requests) == 2


def test_a_fault_is_mended_where_it_is_and_not_worked_around(ken, small):
    caller = "def half(n):\n    return scaled(n)\n\n\n"
    ken.write({"calc.py": f"{caller}def scaled(n):\n    return n * 2\n"})
    small("failing_test", code(FIXED), code("def scaled(n):\n    return n / 2\n"))
    ken(*AUTO, "fix the failing test")
    assert ken.read("calc.py").decode() == f"{caller}def scaled(n):\n    return n / 2\n"


def test_a_call_that_the_request_writes_must_fit(ken, model, small):
    ken.write({"calc.py": FIXED, "test_calc.py": ""})
    right = "def half(n, by=2):\n    return n / by\n"
    small("change", code(f"{FIXED}\n\n{right.replace('half', 'half_by')}"), code(right))
    ken(*AUTO, "I want to call half(9, by=3)")
    assert ken.read("calc.py").decode() == right and "itself must take `by`" in sent(model)


def test_a_methods_docstring_keeps_its_indentation(ken, small):
    top = 'class A:\n    """\n    A.\n    """\n\n'
    method = (
        '    def half(self, n):\n        """\n        Half.\n        """\n        return n * 2\n'
    )
    ken.write({"calc.py": top + method, "test_calc.py": ""})
    small("bug", code(textwrap.dedent(method.replace("*", "/"))))
    ken(*AUTO, "half() is wrong")
    assert ken.read("calc.py").decode() == top + method.replace("*", "/")


@pytest.mark.parametrize(
    ("asked", "tries"),
    [("half(4) gives 8", ["n + n", "n.x", "n / 2"]), ("half(4) is 8, not 2", ["n", "n / 2"])],
)
def test_a_fix_must_change_what_the_users_example_prints(ken, small, asked, tries):
    (ken.workspace / "test_calc.py").unlink()
    example = code("open('litter', 'w')\nprint(half(4))  # should be 2\n")
    small("bug", example, *(code(f"def half(n):\n    return {one}\n") for one in tries))
    assert ken(*AUTO, asked).stdout.endswith("prints 2.0, and did print 8\n")
    assert ken.read("calc.py").decode() == BUGGY.replace("* 2", "/ 2", 1)
    assert not (ken.workspace / "litter").exists()


@pytest.mark.parametrize(
    "example",
    ["print(8)", "print(double(5))", "print(halve(4))", "print(double(4))  # should be 8"],
)
def test_an_example_that_does_not_show_the_bug_stands_in_no_fixs_way(ken, small, example):
    (ken.workspace / "test_calc.py").unlink()
    small("bug", code(f"{example}\n"), code(FIXED))
    assert ken(*AUTO, "half(4) gives 8").stdout.endswith("so check the result.\n")
    assert b"n / 2" in ken.read("calc.py")


def test_a_symptom_that_no_try_cures_leaves_the_code_as_it_was(ken, small):
    needs_program("node")
    (ken.workspace / "test_calc.py").unlink()
    ken.write({"top.js": (top := "function top(a) {\n  return a.sort();\n}\nexports.top = top;\n")})
    same = "function top(a) {\n  return [...a].sort();\n}\n"
    small("bug", code("console.log(top([9, 10]))\n"), code(same))
    assert "Nothing was changed" in ken(*AUTO, "top([9, 10]) gives [10, 9]", status=3).stdout
    assert ken.read("top.js").decode() == top


def test_a_question_for_a_fact_changes_nothing_whatever_it_is_taken_for(ken, small):
    small("bug", code(FIXED))
    ken(*AUTO, "Sales asks: for an odd number, what does half() in calc.py give?")
    assert ken.read("calc.py").decode() == BUGGY


def test_only_the_test_file_that_is_said_to_fail_is_run(ken, small):
    ken.write({"test_other.py": "def test_old():\n    assert False\n"})
    small("failing_test", code(FIXED))
    assert "--tb=short test_calc.py` passes" in ken(*AUTO, "test_calc.py is red").stdout


def test_callers_follow_parameters_that_change_places(ken, small):
    ken.write({"calc.py": "def part(n, by):\n    return n / by\n", "test_calc.py": ""})
    ken.write({"show.py": (caller := "from calc import part\n\nprint(part(8, 2))\n")})
    mended = caller.replace("8, 2", "2, 8")
    small(
        "change",
        {"paths": ["calc.py"]},
        code("def part(by, n):\n    return n / by\n"),
        *by_line(mended),
        "No.",
    )
    ken.write({"tell.py": "import calc\n\nassert calc.part(8, 2)\n"})
    assert ken(*AUTO, "make it part(by, n)").stdout.endswith(
        "result. Check how tell.py uses part.\n"
    )
    assert ken.read("show.py").decode() == mended


def test_a_use_in_a_long_caller_is_mended_alone(ken, model, small):
    filler = "".join(f"    step_{n} = {n}\n" for n in range(40))
    caller = f"import calc\n\n\ndef show():\n{filler}    return calc.half(\n        8\n    )\n"
    ken.write({"calc.py": FIXED, "test_calc.py": "", "show.py": caller})
    renamed = code(FIXED.replace("half", "halve"))
    small("change", {"paths": ["calc.py"]}, renamed, code("return calc.halve(\n    8\n)\n"))
    ken(*AUTO, "rename half() to halve()")
    assert ken.read("show.py").decode() == caller.replace("half", "halve")
    assert (
        "now has: def halve(n):" in (asked := model.side_requests[-1].text) and "step_" not in asked
    )


@pytest.mark.parametrize("kind", ["failing_test", "bug"])
def test_tests_that_cannot_be_loaded_do_not_hide_the_others(ken, model, small, kind):
    ken.write({"test_a.py": "import not_installed\n"})
    small(kind, code("def half(n):\n    return n\n"), code(FIXED))
    done = ken(*AUTO, "half is broken")
    assert ken.read("calc.py").decode() == BUGGY.replace("* 2", "/ 2", 1)
    assert "failed before too" in done.stdout and "not_installed" in done.stdout
    assert "assert 8 == 2" in sent(model) and "not_installed" not in sent(model)


@pytest.mark.parametrize("listing", ["{ one };", "{\n  one,\n};"])
def test_a_new_function_is_exported_beside_the_others(ken, model, small, listing):
    needs_program("node")
    ken.write({"test_calc.py": "", "n.js": f"function one() {{}}\n\nmodule.exports = {listing}\n"})
    broken = code("function two( {\n")
    small("change", {"paths": ["n.js"]}, broken, {"paths": ["n.js"]}, code("function two() {}\n"))
    ken(*AUTO, "n.js needs a two()")
    script = "const { one, two } = require('./n'); one(); two()"
    subprocess.run(["node", "-e", script], cwd=ken.workspace, check=True)
    assert "the new `two`" in (asked := model.side_requests[-1].text) and "two( {" not in asked


def test_added_lines_are_kept_from_a_reply_that_damages_others(ken, small):
    ken.write({"calc.py": "def half(n):\n    return n\n"})
    added = "def half(n):\n    if n:\n        n /= 2\n"
    small("failing_test", code(f"{added}    return str(n)\n"))
    ken(*AUTO, "fix the failing test")
    assert ken.read("calc.py").decode() == f"{added}    return n\n"


def test_a_fix_that_breaks_another_test_is_no_progress_however_many_it_mends(ken, small):
    more = "\n\ndef test_more():\n    assert half(2) == 1\n\n\ndef test_none():\n    assert half(0) == 0\n"
    ken.write({"test_calc.py": TEST + more})
    small("failing_test", code("def half(n):\n    return n * n / n / 2\n"))
    ken(*AUTO, "fix the failing tests", status=3)
    assert ken.read("calc.py").decode() == BUGGY


def test_a_fault_at_import_is_not_taken_for_a_missing_package(ken, small):
    broken = "def half(n):\n    return n / 0\n\n\nONE = half(2)\n"
    ken.write({"calc.py": broken, "test_other.py": "def test_other():\n    assert 1\n"})
    small("bug", code("def half(n):\n    return n // 0\n"), code(FIXED))
    assert ken(*AUTO, "half is broken").stdout.endswith("passes.\n")
    assert ken.read("calc.py").decode() == broken.replace("/ 0", "/ 2")


@pytest.mark.parametrize(
    ("use", "reply"),
    [
        ("from calc import half, double", "from calc import half, double"),
        ("from calc import half, double", "from calc import halve"),
        ("print(half(1), double(2))", "print(halve(1))"),
    ],
)
def test_a_use_that_the_model_copies_or_cuts_short_stays_and_is_reported(ken, small, use, reply):
    ken.write({"test_calc.py": "", "show.py": (caller := f"{use}\n")})
    renamed = code("def halve(n):\n    return n * 2\n")
    small("change", {"paths": ["calc.py"]}, renamed, code(f"{reply}\n"))
    assert "Check how show.py uses half." in ken(*AUTO, "rename half() to halve()").stdout
    assert ken.read("show.py").decode() == caller


@pytest.mark.parametrize(
    ("error", "tries"), [("NameError: name 'm' is not defined", 2), ("Other", 1)]
)
def test_a_script_that_crashes_as_was_pasted_must_run_after_the_fix(ken, small, error, tries):
    script = "def half(n):\n    return m / 2\n\n\nopen('litter', 'w')\nprint(half(4))\n"
    (ken.workspace / "test_calc.py").unlink()
    ken.write({"calc.py": script})
    small("bug", code("def half(n):\n    return n.m / 2\n"), code(FIXED))
    trace = 'Traceback (most recent call last):\n  File "/home/a/calc.py", line 6, in <module>\n'
    done = ken(*AUTO, f"{trace}    print(half(4))\n{error} Error")
    assert ("prints 2.0, and did fail with NameError" in done.stdout) == (tries == 2)
    assert ken.read("calc.py").decode() == script.replace("m /", "n /" if tries == 2 else "n.m /")
    assert not (ken.workspace / "litter").exists()


def test_an_example_counts_if_the_user_retold_what_it_prints(ken, small):
    (ken.workspace / "test_calc.py").unlink()
    example = code("print([f'{half(n)}s' for n in (4, 6)])\n")
    small("bug", example, code("def half(n):\n    return n + n\n"), code(FIXED))
    ken(*AUTO, "For 4 and 6, half shows 8s first and then 12s")
    assert b"n / 2" in ken.read("calc.py")


def test_the_right_change_is_kept_from_a_line_that_has_two(ken, small):
    ken.write({"calc.py": "def half(n):\n    return n * 2 if n > 0 else 0\n"})
    small("failing_test", code("def half(n):\n    return n / 2 if n > 9 else 0\n"))
    ken(*AUTO, "fix the failing test")
    assert b"n / 2 if n > 0" in ken.read("calc.py")


def test_a_function_is_shown_with_what_sets_the_attributes_that_it_uses(ken, model, small):
    box = "class Box:\n    def __init__(self):\n        self.width = self.depth = 1\n"
    ken.write({"calc.py": "def half(box):\n    return box.width * 2\n", "box.py": box})
    (ken.workspace / "test_calc.py").unlink()
    small("bug", code("def half(box):\n    return box.width / 2\n"))
    ken(*AUTO, 'It is wrong:\n  File "calc.py", line 2, in half')
    assert "self.depth" in model.side_requests[-1].text


def test_a_fix_stays_if_the_script_then_only_lacks_its_files(ken, small):
    script = "def half(n):\n    return m / 2\n\n\nprint(half(4), open('data.csv'))\n"
    (ken.workspace / "test_calc.py").unlink()
    ken.write({"calc.py": script, "data.csv": ""})
    small("bug", code(FIXED))
    trace = 'Traceback (most recent call last):\n  File "calc.py", line 5, in <module>\n'
    done = ken(*AUTO, f"{trace}NameError: name 'm' is not defined")
    assert "fails with FileNotFoundError" in done.stdout and b"n / 2" in ken.read("calc.py")


def test_a_part_of_a_reply_that_loops_for_ever_is_cut_short_and_taken_back(ken, small):
    ken.write({"calc.py": (old := "def half(n):\n    return n\n")})
    small("failing_test", code("def half(n):\n    while n:\n        n\n    return n(\n"))
    done = ken(*AUTO, "fix the failing test", status=3)
    assert done.stderr.count("command python -m pytest") > 1 and ken.read("calc.py").decode() == old
