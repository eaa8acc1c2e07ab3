"""`ken run`, for one turn, and `ken chat`."""

import asyncio
import os
import signal
from pathlib import Path

import click

from kenning.frontends.cli.common import print_json
from kenning.frontends.cli.piped import read_piped
from kenning.frontends.cli.turn_options import with_launch
from kenning.frontends.common.asking import Terminal
from kenning.frontends.common.launch import Launch, worktree_advice
from kenning.frontends.common.plain import warn
from kenning.frontends.common.printer import Printer
from kenning.frontends.terminal.early import can_draw, early_prompt
from kenning.protocol.errors import UsageError
from kenning.protocol.events import ApprovalRequested, Notice, QuestionAsked, TurnEnded
from kenning.protocol.messages import Attachment, Upload

_STDIN = Path("-")


@click.command("run")
@click.argument("prompt", nargs=-1)
@with_launch
def run(launch: Launch, prompt: tuple[str, ...]) -> int:
    """Run one turn. The answer goes to stdout, and progress to stderr.

    Piped input is attached, or is the prompt if none is given.
    """
    return run_once(launch, " ".join(prompt), wait_for_stdin=not prompt)


def run_once(launch: Launch, prompt: str, *, wait_for_stdin: bool = False) -> int:
    attachments: list[Attachment] = [path for path in launch.attachments if path != _STDIN]
    wait = wait_for_stdin or prompt == "-" or _STDIN in launch.attachments
    prompt = "" if prompt == "-" else prompt
    if piped := read_piped(wait=wait):
        attachments.append(Upload("stdin", piped, is_message=not prompt))
    if not prompt.strip() and not piped:
        why = "" if os.isatty(0) else "There is no terminal to chat on. "
        raise UsageError(f'{why}Give a prompt, as in: ken "explain this project"')
    # Not asyncio.run, which would wait for an interrupted search or download to finish.
    return asyncio.new_event_loop().run_until_complete(_turn(launch, prompt, attachments))


async def _turn(launch: Launch, prompt: str, attachments: list[Attachment]) -> int:
    terminal = None if launch.as_json else Terminal.open()
    session = launch.open_session(can_ask=terminal is not None)
    printer = Printer(
        streams_answer=os.isatty(1), details=launch.details, worktree=session.worktree
    )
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
    if advice := worktree_advice(session):
        warn(advice)
    return status


@click.command("chat")
@click.argument("prompt", nargs=-1)
@with_launch
def chat(launch: Launch, prompt: tuple[str, ...]) -> int:
    """Open the interactive terminal. With a prompt, or with piped input, run one turn."""
    return open_chat(launch, " ".join(prompt))


def open_chat(launch: Launch, prompt: str) -> int:
    if launch.is_one_turn:
        return run_once(launch, prompt, wait_for_stdin=not prompt)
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
