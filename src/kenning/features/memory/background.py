"""Judges waiting messages in a process that outlives `ken`, so that no exit waits for a model."""

import asyncio
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from kenning.agent.context import Context
from kenning.agent.project_state import ProjectState
from kenning.config.logs import start_logging
from kenning.features.memory.storage import rows
from kenning.features.memory.storage.place import Place
from kenning.models.endpoints import Resolver
from kenning.models.model import Model
from kenning.protocol.caller import Caller
from kenning.protocol.entries import Spend
from kenning.protocol.messages import Usage
from kenning.protocol.words import valid_unicode
from kenning.workspace.processes import helper_environment

LONGEST_SECONDS = 1800


class _Job(Struct):
    root: str
    is_trusted: bool
    environment: dict[str, str]  # on standard input, since it holds keys
    model: str
    first_model: str | None


def start_in_background(context: Context) -> None:
    project, choices = context.project, context.choices
    named = choices.model or context.agent.fields.model_key or ""
    environment = {name: valid_unicode(value) for name, value in context.caller.environment.items()}
    job = _Job(str(project.root), project.trusted_for_now, environment, named, choices.first_model)
    with suppress(OSError), tempfile.TemporaryFile() as given:  # else the next turn's end does it
        given.write(msgspec.json.encode(job))
        given.seek(0)
        subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=given,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env=helper_environment(),
            start_new_session=True,
        )


async def _carry_out(job: _Job) -> None:
    from kenning.features.memory.judging import judge_waiting

    os.environ.update(job.environment)
    caller = Caller(None, job.environment)
    project = ProjectState(Path(job.root), caller, trust=job.is_trusted, user_settings_only=False)
    start_logging(project.settings.log_level, project.settings.secrets())
    endpoint = Resolver(project.settings, job.first_model).resolve(job.model or None)
    place, model = Place(project), Model(endpoint, project.settings)

    def spend(session: str, usage: Usage) -> None:
        if project.store.exists(session):
            project.store.append(session, Spend("extraction", model.name, usage))

    async with asyncio.timeout(LONGEST_SECONDS):
        await judge_waiting(place, model, spend, lambda a: rows.keep_unannounced(place, a.item.key))


if __name__ == "__main__":
    os.nice(10)
    asyncio.run(_carry_out(msgspec.json.decode(sys.stdin.buffer.read(), type=_Job)))
