"""Feeds a session what the user enters, and carries out what it asks of a front end."""

import asyncio
import dataclasses
import shlex
import signal
from contextlib import suppress

from msgspec.structs import replace

from kenning.app.process import explained
from kenning.app.project import Project
from kenning.app.session import Session
from kenning.app.shell import shell_command
from kenning.frontends.common.launch import Launch, worktree_advice
from kenning.frontends.terminal.first_run import choose_model
from kenning.frontends.terminal.view_contract import View
from kenning.protocol import events
from kenning.protocol.errors import KenError, SessionBusyError
from kenning.protocol.events import Choice, Notice, Question, new_question_id
from kenning.protocol.messages import Attachment


class Driver:
    def __init__(self, launch: Launch, view: View) -> None:
        self.session: Session | None = None
        self.exit_status = 0
        options = replace(launch.options, confirm_downloads=True)
        self._launch = dataclasses.replace(launch, options=options)
        self._home = launch.project.root
        self._view = view
        self._attachments: list[Attachment] = list(launch.attachments)
        self._actions: list[events.ActionRequested] = []
        self._asking: dict[str, asyncio.Task[None]] = {}
        self._stop_shell = asyncio.Event()
        self._is_leaving = False
        self._work: asyncio.Task[None] | None = None

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
            loop.add_signal_handler(number, self.leave, 128 + number)
        self._work = asyncio.create_task(self._converse())
        try:
            with suppress(asyncio.CancelledError):
                await self._work
        finally:
            self._is_leaving = True
            if self.session:
                await self.session.close()
            await self._launch.project.close()

    def leave(self, status: int = 0) -> None:
        if self._work and not self._is_leaving:
            self._is_leaving, self.exit_status = True, status
            self._work.cancel()

    def interrupt(self) -> None:
        self._stop_shell.set()
        if self.session:
            self.session.interrupt()

    def farewell(self) -> str:
        if not (self.session and self.session.is_saved):
            return ""
        root = self.session.project.root
        moved = f" --workspace {shlex.quote(str(root))}" if root != self._home else ""
        return f"To resume: ken --resume {self.session.id}{moved}\n{worktree_advice(self.session)}".strip()

    async def _converse(self) -> None:
        if (session := await self._open(self._launch)) is None:
            return
        self._adopt(session)
        await choose_model(session, self._view)
        self._view.opened(session)
        while not self._is_leaving and (text := await self._view.read()) is not None:
            try:
                await self._take(text)
                while self._actions:
                    await self._act(self._actions.pop(0))
            except KenError as error:
                self._view.show(Notice(str(error), "warning"))
            except OSError as error:
                self._view.show(Notice(str(explained(error)), "warning"))

    async def _take(self, text: str) -> None:
        assert self.session
        if (command := shell_command(text)) is not None:
            self._stop_shell.clear()
            self._attachments.append(await self.session.run_shell(command, self._stop_shell))
            return
        was_sent = False
        async for event in self.session.send(text, list(self._attachments)):
            if isinstance(event, events.TurnStarted):
                was_sent, self._attachments = True, []
            elif isinstance(event, events.TurnEnded) and event.bad_attachment:
                self._attachments = []  # or no later message could be sent either
        if not was_sent and not text.startswith("/"):
            self._view.show(events.ActionRequested("prefill", text))

    def _hear(self, event: events.Event) -> None:
        match event:
            case events.ApprovalRequested() | events.QuestionAsked():
                self._asking[event.id] = asyncio.create_task(self._settle(event))
            case events.Answered():
                if asking := self._asking.pop(event.id, None):
                    asking.cancel()
            case events.ActionRequested() if event.action not in ("copy", "prefill"):
                self._actions.append(event)
            case _:
                self._view.show(event)

    async def _settle(self, question: Question) -> None:
        answer = await self._view.ask(question)
        assert self.session
        self.session.answer(question.id, answer.choice, answer.reason)

    async def _act(self, request: events.ActionRequested) -> None:
        assert self.session
        if request.action == "quit":
            self._is_leaving = True
        elif request.action == "reload" or request.value == self.session.id:
            self._view.clear()
            self._view.opened(self.session)
        elif request.action == "open_workspace":
            await self._move(Project(request.value))
        else:
            await self._switch(request.value or None, clear=request.action == "clear")

    async def _switch(self, resume: str | None, *, clear: bool) -> None:
        """The mode carries over. So do agent, model and effort, unless a saved session has its own."""
        options = replace(
            self._launch.options,
            agent=None,
            worktree=(self.session and self.session.worktree) or None,
        )
        launch = dataclasses.replace(
            self._launch, options=options, resume=resume, continue_last=False
        )
        if (session := await self._open(launch)) is None:
            return
        await self._replace(session)
        if clear:
            self._view.clear()
        self._view.opened(session)

    async def _move(self, project: Project) -> None:
        old = self._launch
        agent = old.options.agent if old.options.agent in project.agents else None
        options = replace(old.options, agent=agent, worktree=None)
        launch = dataclasses.replace(
            old, project=project, options=options, resume=None, continue_last=False
        )
        project.start_logging()
        session = launch.open_session(can_ask=True)
        self._launch = launch
        await self._replace(session)
        await old.project.close()
        self._view.opened(session)

    async def _replace(self, session: Session) -> None:
        old, self._attachments = self.session, []
        self._adopt(session)
        if old:
            await old.close()

    def _adopt(self, session: Session) -> None:
        self.session = session
        session.subscribe(self._hear)

    async def _open(self, launch: Launch) -> Session | None:
        """None if the session is open elsewhere, and the user wants no copy."""
        try:
            return launch.open_session(can_ask=True, after=self.session)
        except SessionBusyError as busy:
            text = f"Session {busy.session_id} is open in another process. Work on a fork of it?"
            choices = [Choice("yes", "Yes, fork it"), Choice("no", "No")]
            question = events.QuestionAsked(new_question_id(), "confirm", text, choices)
            if (await self._view.ask(question)).choice != "yes":
                return None
            fork = launch.project.conversations.fork(busy.session_id)
            forked = dataclasses.replace(launch, resume=fork.id, continue_last=False)
            return forked.open_session(can_ask=True, after=self.session)
