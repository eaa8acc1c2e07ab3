"""The wheel, installed as a user would install it, far from this checkout."""

import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support import ken as support
from tests.support.ken import REPOSITORY, needs_program
from tests.support.scripted import call, say

UV = Path(sys.executable).with_name("uv")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Made before the `ken` fixture clears the environment, which says how to reach the index."""
    needs_program("npm")
    folder = tmp_path_factory.mktemp("installed")
    env = os.environ | {
        "UV_TOOL_DIR": str(folder / "tools"),
        "UV_TOOL_BIN_DIR": str(folder / "bin"),
    }

    def uv(*arguments):
        done = subprocess.run(
            [UV, *arguments], cwd=REPOSITORY, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr

    uv("build", "--wheel", "--out-dir", folder)
    uv("export", "--frozen", "--no-dev", "--no-emit-project", "--no-hashes", "-o", folder / "pins")
    (wheel,) = folder.glob("*.whl")
    uv("tool", "install", "--python", sys.executable, "--constraints", folder / "pins", wheel)
    return folder


@pytest.fixture
def outside(installed, ken, monkeypatch):
    monkeypatch.setattr(support, "KEN", str(installed / "bin/ken"))
    ken.env["PATH"] = f"{installed / 'bin'}:/usr/local/bin:/usr/bin:/bin"
    return ken


def test_it_completes_a_turn_with_tools(installed, outside, model):
    outside.write({"calc.py": "def add(a, b):\n    return a - b\n"})
    edit = {"path": "calc.py", "old_string": "a - b", "new_string": "a + b"}
    model.script(
        call("search_files", pattern="def add"),
        call("edit_files", files=[edit]),
        call("command", command="cat calc.py"),
        say("Fixed."),
    )
    assert outside("/bug-fix add subtracts", "--mode", "auto").stdout == "Fixed.\n"
    searched, _, shown = model.requests[-1].results
    assert "calc.py" in searched and "a + b" in shown
    outside("doctor")

    where = [
        installed / "tools/kenning/bin/python",
        "-c",
        "import kenning; print(kenning.__file__)",
    ]
    assert subprocess.check_output(where, cwd=outside.home, text=True).startswith(str(installed))


def test_it_serves_the_workbench(outside):
    fetch = build_opener(ProxyHandler({})).open
    with outside.start("serve", "--port", "0", "--no-open") as server:
        try:
            url = re.search(r"http://\S+", server.stdout.readline())[0]
            page = fetch(url).read().decode()
            script = re.search(r'<script[^>]* src="([^"]+)"', page)[1]
            assert "javascript" in fetch(urljoin(url, script)).headers["content-type"]
        finally:
            server.terminate()
