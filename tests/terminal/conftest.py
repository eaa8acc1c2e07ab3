import pytest

from tests.support.ken import KEN
from tests.terminal.window import Window


@pytest.fixture
def terminal(ken):
    """Opens `ken` in a window. Unless `ready` is None, waits until that text shows."""
    windows = []

    def open_window(*arguments, env=None, ready="/help", **size):
        env = ken.env | {"KEN_OFFLINE": "1"} | (env or {})
        windows.append(window := Window([KEN, *arguments], env, ken.workspace, **size))
        if ready:
            window.see(ready)
        return window

    yield open_window
    for window in windows:
        window.close()
    log = ken.data / "logs/ken.log"
    assert not log.exists() or "Traceback" not in log.read_text(), log.read_text()
