"""Opens an address in the user's browser."""

import subprocess
import sys
import threading

from kenning.workspace.processes import helper_environment


def open_in_browser(url: str) -> None:
    """Apart from our streams, which may be an editor's. Without TERM, no text browser is tried."""
    env = {name: value for name, value in helper_environment().items() if name != "TERM"}
    opener = subprocess.Popen(
        [sys.executable, "-P", "-m", "webbrowser", url],
        cwd="/",
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    threading.Thread(target=opener.wait, daemon=True).start()
