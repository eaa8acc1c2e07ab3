"""`ken chat`."""

import click

from kenning.frontends.cli.run import run_once
from kenning.frontends.cli.turn_options import Launch, with_launch


@click.command("chat")
@click.argument("prompt", nargs=-1)
@with_launch
def command(launch: Launch, prompt: tuple[str, ...]) -> int:
    """Open the interactive terminal. With a prompt, run one turn."""
    return chat(launch, " ".join(prompt))


def chat(launch: Launch, prompt: str) -> int:
    return run_once(launch, prompt)
