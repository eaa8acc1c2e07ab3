"""What the benchmarks that run a real model share."""

import asyncio
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kenning.app.project import Project
from kenning.models.local import builds
from kenning.models.local.catalogue import hub_cache
from kenning.models.local.embedded import model_file


@contextmanager
def scratch_home(*, tuned: bool = False) -> Iterator[Path]:
    """Moves this process into it. Models stay in the user's cache, and engines stop at the end."""
    os.environ["HF_HUB_CACHE"] = str(hub_cache())
    build = builds.tuned() if tuned else ""
    if tuned and not build:
        raise SystemExit("There is no tuned engine. Run: ken model tune")
    with tempfile.TemporaryDirectory() as folder:
        (home := Path(folder) / "home").mkdir()
        os.environ["HOME"] = str(home)
        for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):
            os.environ.pop(name, None)
        if build:
            builds.home().symlink_to(build)
        try:
            yield home.parent
        finally:
            stop = [sys.executable, "-m", "kenning", "model", "stop"]
            subprocess.run(stop, cwd=home, capture_output=True)


def model_path(name: str) -> Path:
    """An embedded model's file, downloaded if need be."""
    with tempfile.TemporaryDirectory() as folder:
        settings = Project(folder).settings
        return asyncio.run(model_file(name.removeprefix("local/"), settings, lambda _: None))
