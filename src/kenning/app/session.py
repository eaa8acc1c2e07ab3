"""The public API, which every front end uses too."""

import asyncio
import os
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

from kenning.agent.choices import Choices
from kenning.agent.context import Context, Turn
from kenning.agent.feature import SlashCommand
from kenning.agent.inputs import Entered, compose_message, read_input
from kenning.agent.runner import Runner
from kenning.agent.transcript import replay
from kenning.app.features import make_features
from kenning.app.project import Project
from kenning.app.shell import run_shell
from kenning.app.status import ContextReport, Status, context_report, status_of
from kenning.config.agents import find_agent
from kenning.protocol.effects import Mode
from kenning.protocol.errors import UsageError
from kenning.protocol.events import Answer, Emit, Event, Question
from kenning.protocol.messages import Attachment, Message, Upload
from kenning.protocol.options import Options, Picks
from kenning.protocol.undo import UndoPlan, UndoRequest

if TYPE_CHECKING:
    from kenning.app.commands.completion import Completion
    from kenning.app.commands.registry import Commands
from kenning.protocol.events import Choice

__all__ = ["Session", "SlashCommand"]


class Session:
    """A conversation in a workspace. Use it from one event loop, and close it."""

    def __init__(
        self,
        project: Project,
        options: Options | None = None,
        *,
        resume: str | None = None,
        after: Choices | None = None,
    ) -> None:
        """`after` is the `choices` of the session that the user comes from."""
        _ = project.store  # a database that cannot be used fails here, and not in a turn
        saved = project.conversations.find(resume) if resume is not None else None
        self.project = project
        self._context = context = Context(project, options or Options(), saved)
        self._runner = Runner(context, make_features(context, project))
        self._moved_from = saved.workspace if saved and saved.workspace != str(project.root) else ""
        self._has_begun = self._owns_project = False
        self.id, self.choices, self.added_tools = context.id, context.choices, context.added_tools
        if after:
            self.choices.follow(after)

    @classmethod
    def open(
        cls,
        workspace: Path | str | None = None,
        options: Options | None = None,
        *,
        resume: str | None = None,
        trust: bool = False,
    ) -> Self:
        """A session with a project of its own. `resume` is an id, or the start of one."""
        session = cls(Project(workspace, trust=trust), options, resume=resume)
        session._owns_project = True
        return session

    def send(
        self, text: str, attachments: Sequence[Attachment] = ()
    ) -> AsyncGenerator[Event, None]:
        """Runs a turn or a slash command. The last event is `TurnEnded`, which holds any failure."""
        self._context.added_tools = self.added_tools
        located = [one if isinstance(one, Upload) else os.path.abspath(one) for one in attachments]
        return self._runner.send(text, located, self._compose)

    def answer(self, question_id: str, choice: str, reason: str = "") -> bool:
        """False if the question no longer waits."""
        return self._context.questions.answer(question_id, Answer(choice, reason))

    def steer(self, text: str) -> bool:
        """Gives the running turn a message for its next step. If False, `send` it instead."""
        return self._runner.steer(text)

    def interrupt(self) -> None:
        self._runner.interrupt()

    def subscribe(self, listener: Emit) -> Callable[[], None]:
        """Every event, those between turns too. Returns the function that unsubscribes."""
        return self._context.broadcast.subscribe(listener)

    def choose(self, **picks: Unpack[Picks]) -> None:
        self._context.choose(**picks)

    def set_mode(self, mode: Mode) -> None:
        self.choose(mode=mode)

    def set_agent(self, name: str) -> None:
        self.choose(agent=name)

    def set_model(self, name: str) -> None:
        self.choose(model=name)

    async def close(self) -> None:
        await self._runner.close()
        if self._owns_project:
            await self.project.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    # The rest serves Kenning's own front ends.

    @property
    def is_busy(self) -> bool:
        return self._runner.is_busy

    @property
    def mode(self) -> Mode:
        return self.choices.mode

    @property
    def root(self) -> Path:
        """Where it works: the project's folder, or that of its worktree."""
        return self._context.root

    @property
    def worktree(self) -> str:
        """Its name, or nothing."""
        return self._context.worktree.name if self._context.worktree else ""

    @property
    def is_saved(self) -> bool:
        return self._context.conversation.is_saved

    @property
    def turn(self) -> Turn:
        return self._context.turn

    @property
    def waiting(self) -> list[Question]:
        return self._context.questions.pending

    @property
    def jobs(self) -> list[str]:
        """The ids of those that run."""
        return self._context.jobs.running

    @property
    def last_entry(self) -> int:
        """Its number in the log, or -1."""
        entries = self._context.conversation.entries
        return entries[-1].seq if entries else -1

    @cached_property
    def commands(self) -> "Commands":
        from kenning.app.commands.registry import Commands

        return Commands(self.project, self._runner)

    def complete(self, typed: str) -> "list[Completion]":
        """`typed` is the input up to the cursor. It may walk the workspace, so call it in a thread."""
        from kenning.app.commands.completion import complete

        return complete(self.project, self._context, self.commands, typed)

    def status(self) -> Status:
        return status_of(self._context)

    def history(self) -> Iterator[Event]:
        """What has been said so far, as events."""
        entries = self._context.conversation.entries
        return replay(self.id, entries, self.project.store.delegate_entries)

    async def context_report(self) -> ContextReport:
        return await context_report(self._context, self._runner.features)

    async def run_shell(self, command: str, stop: asyncio.Event) -> Upload:
        await self._context.prepare_root()
        return await run_shell(self._context, command, stop)

    async def stop_job(self, job_id: str) -> None:
        await self._context.jobs.stop_for_user(job_id)

    async def revert(self, request: UndoRequest) -> UndoPlan:
        return await self.project.undo.revert(self._context, request)

    async def rewind_conversation(self, turn: int) -> None:
        await self.project.undo.rewind_conversation(self._context, turn, prefill=False)

    async def settle_trust(self) -> None:
        await _settle_trust(self._context)

    async def _compose(self, text: str, attachments: Sequence[Attachment]) -> Message | None:
        context = self._context
        if not context.turn.number:  # not for steering
            await self._begin(is_command=text.startswith("/"))
        entered: Entered | None = read_input(text, attachments, is_typed=True)
        if entered and entered.text.startswith("/") and not text.startswith(" "):
            entered = await self.commands.dispatch(entered)
        return await compose_message(context, entered) if entered else None

    async def _begin(self, *, is_command: bool) -> None:
        """Picks up edited settings."""
        context, project = self._context, self.project
        if project.unkept():
            from kenning.app.keeping import settle_unkept

            await settle_unkept(context)
        try:
            if self._has_begun:
                project.reload()
            if context.agent.name in project.agents:
                find_agent(project.agents, context.agent.name)  # raises if its file is now broken
        except UsageError as error:
            if not is_command:  # /undo must work when a turn has broken the settings
                raise
            context.notify_once(str(error))
        self._has_begun = True
        if self._moved_from:
            context.notify_once(
                f"This conversation was in {self._moved_from}, and goes on in {project.root}."
            )
        await _settle_trust(context)


async def _settle_trust(context: Context) -> None:
    project, caller = context.project, context.caller
    is_open = project.left_out and project.declined_claims != project.claims
    if is_open and caller.can_ask and not caller.is_model:
        answer = await context.ask(
            "trust",
            f"Trust {project.root}? Its settings can run code, widen permissions or redirect requests.",
            [Choice("yes", "Trust it"), Choice("no", "Work without them")],
            "\n".join(map(str, project.new_claims)),
        )
        if answer.choice == "yes":
            project.trust()
        else:
            project.declined_claims = project.claims
    if project.left_out:
        names = ", ".join(
            dict.fromkeys(c.setting for c in project.left_out if not c.is_about_a_key)
        )
        context.notify_once(
            f"This workspace is not trusted, so these settings are left out: {names}. "
            "Review them with `ken trust`."
        )
    elif project.trusted_for_now:
        for claim in project.claims:
            if claim.is_about_a_key:
                context.notify_once(f"Trusted for this run: {claim}")
    for warning in project.warnings:
        context.notify_once(warning)
