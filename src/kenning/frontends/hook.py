"""`ken hook`: what Claude Code and Codex call, with an event on standard input.

Both let a call through if its hook fails. So this loads little, and always exits with 0.
"""

import json
import os
import signal
import sys
from pathlib import Path
from typing import Any

LONGEST_SECONDS = 20
MAX_EVENT_BYTES = 50_000_000
_OPTIONAL = {"msgspec": "typing_extensions", "hashlib": "_hashlib"}  # the last is OpenSSL


def run() -> int:
    signal.signal(signal.SIGALRM, lambda *_: _give_up(f"no answer within {LONGEST_SECONDS} s"))
    signal.alarm(LONGEST_SECONDS)
    try:
        _import_without_extras()
        event = json.loads(sys.stdin.buffer.read(MAX_EVENT_BYTES).decode("utf-8-sig", "replace"))
        if answer := _answer(event):
            print(json.dumps(answer))
    except Exception as error:
        _give_up(str(error) or repr(error))
    return 0


def _import_without_extras() -> None:
    """Each does as well without a module that is slow to load."""
    for name, extra in _OPTIONAL.items():
        if extra not in sys.modules:
            sys.modules[extra] = None  # type: ignore[assignment]
            __import__(name)
            del sys.modules[extra]


def _answer(event: dict[str, Any]) -> dict[str, Any]:
    from kenning.app.project import Project
    from kenning.protocol.caller import Caller
    from kenning.protocol.errors import UsageError

    here = Path(event.get("cwd") or ".").resolve()
    # Claude Code's `cwd` follows each `cd`, also out of the project.
    start = "turn_id" not in event and os.environ.get("CLAUDE_PROJECT_DIR")
    caller = Caller(Path(start) if start else here, os.environ)
    try:
        project = Project(caller=caller)
    except UsageError:  # a broken workspace file must not lift the user's guards
        project = Project(caller=caller, user_settings_only=True)
    try:
        return project.knowledge.answer_hook(event, here)
    finally:
        project.leave_quickly()


def _give_up(why: str) -> None:
    print(json.dumps({"systemMessage": f"Kenning's rules were not applied: {why}"}), flush=True)
    os._exit(0)
