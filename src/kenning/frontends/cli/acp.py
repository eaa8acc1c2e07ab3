"""`ken acp`."""

import asyncio
import os
import stat
from typing import Any

import click

from kenning.app.process import start_logging
from kenning.protocol.effects import MODES
from kenning.protocol.errors import UsageError
from kenning.protocol.options import EFFORTS, Options


@click.command("acp")
@click.option("--agent", metavar="NAME", help="The agent that conversations start with.")
@click.option(
    "--model", metavar="MODEL", help="provider/model, a name from config.json, or a tier."
)
@click.option("--effort", type=click.Choice(EFFORTS), help="How hard the model reasons.")
@click.option("--mode", type=click.Choice(MODES), help="What runs without asking.")
@click.option("--allow", multiple=True, metavar="RULE", help="Allow, as in 'command(pytest *)'.")
@click.option("--max-steps", type=click.IntRange(1), metavar="N", help="Stop after N model calls.")
@click.option(
    "--max-cost", type=click.FloatRange(0, min_open=True), metavar="USD", help="Stop at this cost."
)
@click.option("--verbose", is_flag=True, help="Write details to the log.")
def command(verbose: bool, **options: Any) -> None:
    """Serve an editor over the Agent Client Protocol, on stdin and stdout.

    The editor starts this command, and names the workspace of each conversation.
    """
    kinds = [os.fstat(descriptor).st_mode for descriptor in (0, 1)]
    if not all(stat.S_ISFIFO(kind) or stat.S_ISSOCK(kind) for kind in kinds):
        raise UsageError(
            "`ken acp` talks to an editor through pipes. In the editor's settings, add an agent "
            'with "command": "ken" and "args": ["acp"].'
        )
    from kenning.frontends.acp.agent import serve

    start_logging("warning", set())
    # Not asyncio.run, which would wait for an interrupted search or download to finish.
    asyncio.new_event_loop().run_until_complete(
        serve(Options(can_ask=True, confirm_downloads=True, **options), verbose=verbose)
    )
