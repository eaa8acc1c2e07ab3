"""The native window, in a process of its own: Qt aborts its process when a library is missing.

It reads the address from stdin, and closes when stdin does.
"""

import os
import sys
import threading

import webview

from kenning.app.process import data_folder


def _leave_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    url = sys.stdin.readline().strip()
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    webview.settings["ALLOW_DOWNLOADS"] = True
    webview.create_window(
        "Kenning", url, width=1280, height=800, min_size=(420, 480), text_select=True, zoomable=True
    )
    webview.start(
        gui="qt" if sys.platform == "linux" else None,
        private_mode=False,
        storage_path=str(data_folder("window")),
    )
    os._exit(0)  # a toolkit's own teardown can crash, which would read as a failure
