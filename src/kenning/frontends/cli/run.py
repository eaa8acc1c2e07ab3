"""`ken run`: one turn."""

import asyncio
import os
import select
import signal
import sys
from pathlib import Path

import click

from kenning.agent.attachments import Attachment, Upload
from kenning.frontends.cli.asking import Terminal
from kenning.frontends.cli.common import print_json, warn
from kenning.frontends.cli.progress import Printer
from kenning.frontends.cli.turn_options import Launch, with_launch
from kenning.protocol.errors import UsageError
from kenning.protocol.events import ApprovalRequested, Notice, QuestionAsked, TurnEnded
from kenning.workspace.textfiles import MAX_TEXT_BYTES, is_binary

STDIN_WAIT_SECONDS = 3
_STDIN = Path("-")


@click.command("run")
@click.argument("prompt", nargs=-1)
@with_launch
def command(launch: Launch, prompt: tuple[str, ...]) -> int:
    """Run one turn. The answer goes to stdout, and progress to stderr.

    Piped input is attached, or is the prompt if none is given.
    """
    return run_once(launch, " ".join(prompt))


def run_once(launch: Launch, prompt: str) -> int:
    attachments: list[Attachment] = [path for path in launch.attachments if path != _STDIN]
    prompt = "" if prompt == "-" else prompt
    if piped := _read_stdin(wait=not prompt or _STDIN in launch.attachments):
        attachments.append(Upload("stdin", piped, is_message=not prompt and not is_binary(piped)))
    if not prompt.strip() and not piped:
        raise UsageError('Give a prompt, as in: ken "explain this project"')
    # Not asyncio.run, which would wait for an interrupted search or download to finish.
    return asyncio.new_event_loop().run_until_complete(_turn(launch, prompt, attachments))


def _read_stdin(*, wait: bool) -> bytes:
    if sys.stdin is None or sys.stdin.isatty():
        return b""
    content, has_warned = bytearray(), False
    while len(content) <= MAX_TEXT_BYTES:
        if select.select([0], [], [], STDIN_WAIT_SECONDS)[0]:
            if not (chunk := os.read(0, 1 << 20)):
                break
            content += chunk
        elif not (wait or content.strip()):  # CI systems leave a pipe open that nobody writes to
            warn(
                f"Nothing came on stdin in {STDIN_WAIT_SECONDS} s, so nothing is attached. To wait, pass --attach -"
            )
            break
        elif not has_warned:
            has_warned = True
            warn("Waiting for the end of stdin.")
    return bytes(content) if content.strip() else b""


async def _turn(launch: Launch, prompt: str, attachments: list[Attachment]) -> int:
    terminal = None if launch.as_json else Terminal.open()
    session = launch.open_session(can_ask=terminal is not None)
    printer = Printer(streams_answer=os.isatty(1))
    loop = asyncio.get_running_loop()

    def interrupt() -> None:
        session.interrupt()
        # Should winding up hang, a later Ctrl-C ends the process. The history is valid even so.
        loop.call_later(1, loop.add_signal_handler, signal.SIGINT, os._exit, 130)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, interrupt)
    status = 1
    try:
        async for event in session.send(prompt, attachments):
            if launch.as_json:
                print_json(event)
            if not launch.as_json or isinstance(event, Notice):
                printer.show(event)
            if terminal and isinstance(event, ApprovalRequested | QuestionAsked):
                await terminal.settle(session, event)
            if isinstance(event, TurnEnded):
                status = event.exit_status
                if event.error:
                    warn(f"ken: {event.error}")
    finally:
        if not launch.as_json:
            session.subscribe(printer.show)  # something may yet be learned
        await session.close()
        await launch.project.close()
    return status
