"""`ken chat`."""

import asyncio
import os
import select
import sys

import click

from kenning.frontends.cli.run import STDIN_WAIT_SECONDS, run_once
from kenning.frontends.cli.turn_options import Launch, with_launch
from kenning.frontends.terminal.early import can_draw, early_prompt
from kenning.protocol.errors import UsageError


@click.command("chat")
@click.argument("prompt", nargs=-1)
@with_launch
def command(launch: Launch, prompt: tuple[str, ...]) -> int:
    """Open the interactive terminal. With a prompt, or with piped input, run one turn."""
    return chat(launch, " ".join(prompt))


def chat(launch: Launch, prompt: str) -> int:
    if prompt or launch.as_json or "-" in map(str, launch.attachments):
        return run_once(launch, prompt)
    if not os.isatty(0):
        # CI systems leave a pipe open that nobody ever writes to.
        if sys.stdin and not select.select([sys.stdin], [], [], STDIN_WAIT_SECONDS)[0]:
            raise UsageError(
                f"There is no terminal to chat on, and nothing came on stdin in {STDIN_WAIT_SECONDS} s. "
                "Give a prompt, or wait for the pipe with: ken run -"
            )
        return run_once(launch, prompt)
    # Not asyncio.run, which would wait for an interrupted search or download to finish.
    run = asyncio.new_event_loop().run_until_complete
    if not can_draw():
        from kenning.frontends.terminal.lines import LineView

        return run(LineView(launch).run())
    with early_prompt():
        from kenning.frontends.terminal.view import InlineView

        return run(InlineView(launch).run())
