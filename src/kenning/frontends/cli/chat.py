"""`ken chat`."""

import asyncio
import os

import click

from kenning.frontends.cli.run import run_once
from kenning.frontends.cli.turn_options import with_launch
from kenning.frontends.common.launch import Launch
from kenning.frontends.terminal.early import can_draw, early_prompt


@click.command("chat")
@click.argument("prompt", nargs=-1)
@with_launch
def command(launch: Launch, prompt: tuple[str, ...]) -> int:
    """Open the interactive terminal. With a prompt, or with piped input, run one turn."""
    return chat(launch, " ".join(prompt))


def chat(launch: Launch, prompt: str) -> int:
    if prompt or launch.as_json or "-" in map(str, launch.attachments) or not os.isatty(0):
        return run_once(launch, prompt)
    # Not asyncio.run, which would wait for an interrupted search or download to finish.
    run = asyncio.new_event_loop().run_until_complete
    if not can_draw():
        from kenning.frontends.terminal.lines import LineView

        return run(LineView(launch).run())
    with early_prompt():
        from kenning.frontends.terminal.view import InlineView

        return run(InlineView(launch).run())
