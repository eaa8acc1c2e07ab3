"""Kenning with an empty home and project, and a scripted model."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tests.support.ken import Ken
from tests.support.scripted import ScriptedModel


@contextmanager
def scratch_ken() -> Iterator[Ken]:
    with tempfile.TemporaryDirectory() as scratch, closing(ScriptedModel()) as model:
        home, workspace = (Path(scratch, name).resolve() for name in ("home", "project"))
        home.mkdir()
        workspace.mkdir()
        yield Ken(home, workspace, model)
