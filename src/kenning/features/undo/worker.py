"""Does a project's checkpoint work in one thread, in the order asked."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from kenning.app.project import Project
from kenning.features.undo.checkpoints.moving import open_vault
from kenning.features.undo.checkpoints.recorder import Recorder
from kenning.store.folders import cache_folder, data_folder

T = TypeVar("T")


class Worker:
    """Get it with `project.shared(Worker)`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._thread = ThreadPoolExecutor(1, "checkpoints")
        self._recorder: Recorder | None = None

    async def run(self, work: Callable[[Recorder], T]) -> T:
        """Work that has begun is finished even if the caller is cancelled."""
        return await asyncio.wrap_future(self._thread.submit(lambda: work(self._opened())))

    async def aclose(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self._close))
        self._thread.shutdown()

    def _opened(self) -> Recorder:
        settings = self._project.settings
        if self._recorder is None:
            database = os.path.realpath(settings.db_path)
            own = [os.path.realpath(folder) for folder in (data_folder(), cache_folder())]
            own += [database + suffix for suffix in ("", "-wal", "-shm")]
            vault = open_vault(self._project.root, settings.config.checkpoints)
            self._recorder = Recorder(vault, set(map(os.fsencode, own)))
        self._recorder.vault.limits = settings.config.checkpoints
        return self._recorder

    def _close(self) -> None:
        if self._recorder:
            self._recorder.close()
