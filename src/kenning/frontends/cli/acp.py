"""`ken acp`."""

import asyncio
import os
import stat
from typing import Any

import click

from kenning.app.process import start_logging
from kenning.frontends.cli.turn_options import with_session_options
from kenning.protocol.errors import UsageError
from kenning.protocol.options import Options


@click.command("acp")
@click.option("--agent", metavar="NAME", help="The agent that conversations start with.")
@with_session_options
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
