import pytest

from bench.tasks.cases import TASKS
from bench.tasks.runner import attempt, passes, write_files
from tests.support.scripted import call, say


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_a_check_fails_at_first_and_passes_when_the_task_is_done(tmp_path, task):
    write_files(tmp_path, task.files)
    assert not passes(task, tmp_path, "Done.")
    write_files(tmp_path, task.solution)
    assert passes(task, tmp_path, task.answer)


def test_a_task_runs_through_ken_with_its_rule_remembered(ken, model):
    task = next(task for task in TASKS if task.rule)
    files = [{"path": path, "content": text} for path, text in task.solution.items()]
    model.script(call("write_files", files=files), say("Done."))
    result = attempt(task, ken.workspace, [], ken.env, 120)
    assert (result.passed, result.outcome, result.steps) == (True, "done", 2) and result.tokens
    assert task.rule in model.requests[0].system + model.requests[0].text
