"""Outside the sandbox, what a command starts in a session of its own ends with it too."""

import pytest

from tests.support.ken import wait_for
from tests.support.processes import alive_in
from tests.support.scripted import call

RUNNER = """
import subprocess
browser = "trap '' TERM; sleep 600 & touch started; wait"
subprocess.run(["sh", "-c", browser], start_new_session=True)
"""


@pytest.mark.parametrize("end", ["terminate", "kill"])
def test_a_detached_child_ends_with_its_command(ken, end):
    ken.write({"runner.py": RUNNER})
    ken.model.script(call("command", command="python runner.py | cat"))
    process = ken.start("--mode", "unrestricted", "go")
    wait_for((ken.workspace / "started").exists)
    getattr(process, end)()
    process.communicate()
    wait_for(lambda: not alive_in(ken.workspace))
