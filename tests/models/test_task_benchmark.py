import pytest

from bench.tasks.held_out import HELD_OUT
from bench.tasks.practice_small import PRACTICE_SMALL
from bench.tasks.runner import with_kenning
from bench.tasks.task import is_sound
from bench.tasks.tuning import TUNING
from tests.support.ken import needs_program
from tests.support.scripted import call, say

# `python -m bench.tasks --check` also covers those that download a project.
SMALL = [task for task in [*TUNING, *PRACTICE_SMALL, *HELD_OUT] if not task.package]


@pytest.mark.parametrize("task", SMALL, ids=range(len(SMALL)))
def test_a_check_fails_at_first_and_passes_when_the_task_is_done(tmp_path, task):
    needs_program("node")
    assert is_sound(task, tmp_path)


def test_a_task_runs_through_ken_with_its_rule_remembered(ken, model, tmp_path):
    task = next(task for task in SMALL if task.name == "rule-folder")
    files = [{"path": path, "content": text} for path, text in task.solution.items()]
    model.script(call("write_files", files=files), say("Done."))
    result = with_kenning(task, tmp_path / "task", [], ken.env, 120)
    assert (result.passed, result.outcome) == (True, "done")
    assert task.rule in model.requests[0].system + model.requests[0].text
