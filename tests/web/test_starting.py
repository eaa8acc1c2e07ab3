import shutil
import socket
import subprocess
import sys

import httpx2

from kenning.frontends.web import build
from tests.support.ken import wait_for


def test_without_a_window_the_browser_opens_on_a_server_that_already_listens(built, ken):
    opened = ken.home / "opened"
    ken.write_home({"browser": f'#!/bin/sh\necho "$1" > {opened}\n'})
    (ken.home / "browser").chmod(0o755)
    process = ken.start("app", env={"BROWSER": str(ken.home / "browser"), "KEN_PORT": "0"})
    try:
        url = wait_for(lambda: opened.exists() and opened.read_text().strip())
        address, _, ticket = url.partition("/?token=")
        with httpx2.Client(base_url=address, trust_env=False, timeout=60) as browser:
            assert "<title>Kenning" in browser.get("/").text
            assert browser.post("/api/login", json={"secret": ticket}).status_code == 204
    finally:
        process.terminate()
    printed, errors = process.communicate()
    assert "window" in errors and "Opening the browser" in errors
    assert "token=" in printed and ticket not in printed


def test_a_port_that_is_taken(built, ken):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        failed = ken("serve", "--no-open", "--port", taken.getsockname()[1], status=2)
    assert "already in use" in failed.stderr and "--port" in failed.stderr


def test_without_node_the_build_names_what_is_missing(tmp_path):
    script = tmp_path / "src/kenning/frontends/web/build.py"
    script.parent.mkdir(parents=True)
    shutil.copy(build.__file__, script)
    done = subprocess.run([sys.executable, script], env={"PATH": ""}, capture_output=True)
    assert done.returncode == 1 and b"Node.js 20.19" in done.stderr
