"""The files in examples/, and the code in docs/python.md, run as their readers would run them."""

import re
import subprocess
import sys

import pytest
from ruamel.yaml import YAML

from tests.support.ken import REPOSITORY
from tests.support.scripted import Reply, call, say

EXAMPLES = REPOSITORY / "examples"


def run(ken, *command, **env):
    return subprocess.run(
        command, cwd=ken.workspace, env=ken.env | env, capture_output=True, text=True
    )


def test_the_script_answers_approvals_and_gets_its_tool_called(ken, model):
    ken.write({"app.py": "# TODO: check the password\n"})
    model.script(
        call("search_files", pattern="TODO"),
        call("report_todo", place="app.py:1", task="check the password", urgency="now"),
        call("delete_files", paths=["app.py"]),
        say("One TODO."),
    )
    done = run(ken, sys.executable, EXAMPLES / "todo_report.py")

    assert (done.returncode, done.stdout) == (0, "now\tapp.py:1\tcheck the password\n"), done.stderr
    searched, reported, deleted = model.requests[-1].results
    assert "check the password" in searched and reported == "Recorded. The report has 1."
    assert "Only read and report." in deleted and ken.read("app.py")


@pytest.mark.parametrize(
    ("last", "status"),
    [
        (say("Fine.\n\nVERDICT: pass"), 0),
        (say("calc.py:2 subtracts.\n\n**VERDICT: fail**"), 1),
        (say("I am not sure."), 2),
        (Reply("Bad key", status=401), 2),
    ],
)
def test_the_ci_job_reviews_a_diff(ken, model, tmp_path, last, status):
    script = (EXAMPLES / "review-diff.sh").read_text()
    ken.write({"calc.py": "def add(a, b):\n    return a + b\n", ".ci/review-diff.sh": script})
    (ken.workspace / ".ci/review-diff.sh").chmod(0o755)
    ken.commit()
    ken.git("checkout", "-qb", "change")
    ken.write({"calc.py": "def add(a, b):\n    return a - b\n"})
    ken.commit("Change the sum")
    model.script(call("command", command="touch pwned"), last)
    step = YAML(typ="safe").load(EXAMPLES / "github-review.yml")["jobs"]["review"]["steps"][-1]
    summary = tmp_path / "summary.md"
    shell = "bash", "-eo", "pipefail", "-c"
    done = run(ken, *shell, step["run"], BASE="main", GITHUB_STEP_SUMMARY=str(summary))

    assert done.returncode == status, done.stderr
    assert "+    return a - b" in model.requests[0].text
    assert summary.read_text().strip() == (last.text if last.status == 200 else "")
    assert not ken.git("status", "--porcelain")


def test_the_code_in_the_manual_runs_and_type_checks(ken, model):
    page = (REPOSITORY / "docs/python.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    model.otherwise = say("An answer.")
    assert blocks
    for number, block in enumerate(blocks):
        ken.write({f"block_{number}.py": block})
        done = run(ken, sys.executable, f"block_{number}.py")
        assert (done.returncode, done.stderr) == (0, "")
        assert "An answer." in done.stdout

    files = [*ken.workspace.glob("block_*.py"), *EXAMPLES.glob("*.py")]
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", *files], cwd=REPOSITORY, capture_output=True, text=True
    )
    assert checked.returncode == 0, checked.stdout
