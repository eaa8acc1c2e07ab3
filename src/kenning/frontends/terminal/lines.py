"""A chat in plain lines, for a dumb terminal or for output that goes to a pipe."""

import asyncio
import errno
import signal

import click

from kenning.app.session import Session
from kenning.frontends.common.asking import Terminal
from kenning.frontends.common.details import Details
from kenning.frontends.common.launch import Launch
from kenning.frontends.common.plain import say, warn
from kenning.frontends.common.printer import Printer
from kenning.frontends.terminal.driver import Driver
from kenning.frontends.terminal.view_contract import Typed
from kenning.protocol import events
from kenning.protocol.version import VERSION


class LineQuestions:
    """Asks in plain lines, with no session."""

    def __init__(self, details: Details | None = None) -> None:
        self._terminal = Terminal(0)
        self._printer = Printer(streams_answer=True, details=details)

    def show(self, event: events.Event) -> None:
        self._printer.show(event)

    async def ask(self, question: events.Question) -> events.Answer:
        return await self._terminal.ask(question)

    async def ask_text(self, text: str, field: Typed) -> str:
        return str(click.prompt(text, "", hide_input=field == "key", show_default=False, err=True))


class LineView(LineQuestions):
    def __init__(self, launch: Launch) -> None:
        super().__init__(launch.details)
        self._driver = Driver(launch, self)
        self._is_working = False

    async def run(self) -> int:
        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, self._interrupt)
        await self._driver.run()
        warn(self._driver.farewell())
        return self._driver.exit_status

    def opened(self, session: Session) -> None:
        status = session.status()
        warn(f"Kenning {VERSION} in {status.workspace}")
        warn(
            f"model {status.model or status.model_problem}, agent {status.agent}, mode {status.mode}"
        )
        warn("/help lists the commands, and /quit leaves.")
        for event in session.history():
            if isinstance(event, events.TurnStarted | events.Steered):
                warn(f"> {event.text}")
            elif isinstance(event, events.Replied) and event.message.text and not event.parent_call:
                say(event.message.text)

    def show(self, event: events.Event) -> None:
        try:
            self._print(event)
        except OSError as error:
            if error.errno != errno.EIO:  # else the window is closed, and SIGHUP is on its way
                raise

    def _print(self, event: events.Event) -> None:
        match event:
            case events.ActionRequested(action="copy"):
                say(event.value)
            case events.ActionRequested(action="prefill"):
                warn(f"Not sent: {event.value}")
            case events.ToolFinished(result=result) if result.name == "shell":
                say(f"{result.text}[{result.summary}]")
            case _:
                self._printer.show(event)
        if isinstance(event, events.TurnEnded) and event.error:
            warn(event.error)

    def clear(self) -> None:
        warn("")

    async def read(self) -> str | None:
        self._is_working = False
        while (line := await self._terminal.read_line()).isspace():
            pass
        self._is_working = True
        return line.rstrip("\n") or None

    def _interrupt(self) -> None:
        if self._is_working:
            self._driver.interrupt()
        else:
            self._driver.leave(130)
