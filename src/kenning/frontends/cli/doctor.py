"""`ken doctor`."""

import asyncio
import platform
import sys
from collections.abc import AsyncIterator

import click

from kenning.app.doctor import Check, examine
from kenning.app.process import start_logging
from kenning.frontends.cli.common import json_option, print_json
from kenning.frontends.common.plain import one_line, say
from kenning.protocol.version import VERSION
from kenning.protocol.words import counted

_INDENT = "\n" + " " * 19


@click.command("doctor")
@click.option("--model", metavar="MODEL", help="Check this model, and not the default one.")
@click.option("--workspace", metavar="DIR", help="Check this folder.")
@click.option("--trust", is_flag=True, help="Apply the workspace's settings, for this run only.")
@json_option
def command(model: str | None, workspace: str | None, trust: bool, as_json: bool) -> int:
    """Check the setup, and say how to fix what fails.

    Sends a hosted model one request of a few tokens, and starts each MCP server.
    """
    start_logging("warning", set())
    if not as_json:
        say(f"Kenning {VERSION}, Python {platform.python_version()}, {sys.platform}\n")
    checks = asyncio.run(_gather(examine(workspace, model, trust=trust), show=not as_json))
    failures = sum(check.status == "failed" for check in checks)
    if as_json:
        print_json(checks)
    else:
        warnings = sum(check.status == "warning" for check in checks)
        verdict = f"{counted(failures, 'check')} failed." if failures else "Nothing failed."
        say(f"\n{verdict}" + f" See the {counted(warnings, 'warning')} above." * bool(warnings))
    return int(failures > 0)


async def _gather(checks: AsyncIterator[Check], *, show: bool) -> list[Check]:
    found = []
    async for check in checks:
        found.append(check)
        if show:
            status = "FAILED" if check.status == "failed" else check.status
            lines = [*check.detail.splitlines(), *([f"Fix: {check.fix}"] if check.fix else [])]
            say(f"{status:8}{one_line(check.name):10} {_INDENT.join(lines)}")
    return found
