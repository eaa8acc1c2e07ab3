"""Time to the second turn's first token on the embedded engine, with and without its prompt cache.

    python -m bench.engine_cache [MODEL]

Fails unless the cache makes it five times sooner.
"""

import asyncio
import shutil
import sys
import time
from pathlib import Path

from bench.engine_support import scratch_home
from kenning.app.session import Session
from kenning.models.local import engines
from kenning.protocol.events import ReasoningDelta, TextDelta, ToolStarted, TurnEnded
from kenning.protocol.options import Options

TARGET = 5
FIRST, SECOND = "Hello", "Thanks"


async def first_token(session: Session, text: str) -> float:
    started, waited = time.perf_counter(), None
    async for event in session.send(text):
        if waited is None and isinstance(event, TextDelta | ReasoningDelta | ToolStarted):
            waited = time.perf_counter() - started
        if isinstance(event, TurnEnded) and waited is None:
            raise SystemExit(event.error or "The model said nothing.")
    return waited


async def second_turn(folder: Path, options: Options, *, reuse: bool) -> float:
    async with Session.open(folder, options) as session:
        await first_token(session, FIRST)
        if not reuse:  # a new engine has an empty cache; its loading is not timed
            for engine in engines.all_running():
                await engines.stop(engine)
            shutil.rmtree(engines.prompts_folder())
            await session._context.prepare_model()
        return await first_token(session, SECOND)


async def main(folder: Path, model: str) -> int:
    options = Options(model=model, max_steps=2)
    warm = await second_turn(folder, options, reuse=True)
    cold = await second_turn(folder, options, reuse=False)
    async with Session.open(folder, options) as session:
        again = await first_token(session, SECOND)
    print(f"second turn without the cache  {cold:6.2f} s")
    print(f"second turn with it            {warm:6.2f} s   {cold / warm:.1f} times sooner")
    print(f"first turn of a new session    {again:6.2f} s   {cold / again:.1f} times sooner")
    return int(cold / warm < TARGET)


if __name__ == "__main__":
    with scratch_home() as scratch:
        (workspace := scratch / "project").mkdir()
        status = asyncio.run(main(workspace, sys.argv[1] if sys.argv[1:] else "local/tiny"))
    sys.exit(status)
