"""A scratch home for benchmarks that run a real model."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kenning.models.local.catalogue import hub_cache


@contextmanager
def scratch_home() -> Iterator[Path]:
    """Moves this process into it. Models stay in the user's cache, and engines stop at the end."""
    os.environ["HF_HUB_CACHE"] = str(hub_cache())
    with tempfile.TemporaryDirectory() as folder:
        (home := Path(folder) / "home").mkdir()
        os.environ["HOME"] = str(home)
        for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):
            os.environ.pop(name, None)
        try:
            yield home.parent
        finally:
            stop = [sys.executable, "-m", "kenning", "model", "stop"]
            subprocess.run(stop, cwd=home, capture_output=True)
