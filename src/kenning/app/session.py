"""The public API, which every front end uses too."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, TypeVar

from msgspec.structs import replace

from kenning.agent.approvals import Gatekeeper, starting_mode
from kenning.agent.attachments import Attachment
from kenning.agent.broadcast import Broadcast
from kenning.agent.conversation import Conversation
from kenning.agent.feature import Feature
from kenning.agent.models import ModelChoice
from kenning.agent.questions import Questions
from kenning.agent.turn import Turn
from kenning.app.features import FEATURES
from kenning.app.project import Project
from kenning.config.agents import DEFAULT_AGENT, find_agent
from kenning.models.model import Model
from kenning.protocol.effects import Mode, stricter
from kenning.protocol.entries import ModeChanged, Shown, Spend
from kenning.protocol.errors import KenError, UsageError
from kenning.protocol.events import (
    Answer,
    Emit,
    Event,
    Question,
    StateChanged,
    TurnEnded,
)
from kenning.protocol.messages import Usage
from kenning.protocol.options import Options
from kenning.store.sessions import new_session_id
from kenning.tools.base import Tool, ToolContext
from kenning.tools.jobs import Jobs
from kenning.tools.output import MAX_RESULT_CHARACTERS, output_folder
from kenning.workspace.processes import command_environment

T = TypeVar("T")


class Session:
    """A conversation in a workspace. Use it from one event loop, and close it."""

    def __init__(
        self,
        project: Project,
        options: Options | None = None,
        *,
        resume: str | None = None,
        parent: "Session | None" = None,
    ) -> None:
        self.project = project
        self.options = options = options or Options()
        self.parent = parent
        stored = project.find_session(resume) if resume is not None else None
        self.id = stored.id if stored else new_session_id()
        self.is_saved = stored is not None
        self.effort = options.effort or project.settings.config.effort
        self.max_steps = options.max_steps or project.settings.max_steps
        self.tools_enabled = True
        self.tools: dict[str, Tool] = {}  # as of the latest turn
        self.added_tools: list[Tool] = []
        self.questions: Questions = (
            parent.questions if parent else Questions(can_ask=options.can_ask)
        )
        self.turn = Turn(self)
        self.chosen_mode = options.mode  # None unless the user picked one for this session
        self._mode = starting_mode(project, options)
        self._running: asyncio.Task[TurnEnded] | None = None
        self.broadcast = Broadcast(self._log)
        self._shared: dict[Callable[[Session], Any], Any] = {}
        self._owns_project = False
        self._jobs = Jobs()
        with ExitStack() as held:
            if stored:
                held.enter_context(project.holding(self.id))
            last_agent = (
                stored.agent if stored and stored.agent in project.agents else DEFAULT_AGENT
            )
            self.agent = find_agent(project.agents, options.agent or last_agent)
            self.conversation = Conversation(
                project.store, self.id, lambda: project.settings.secrets(), billed=parent is None
            )
            if self.conversation.mode and not options.mode:
                self._mode = stricter(self._mode, self.conversation.mode)
            self.models = ModelChoice(self)
            self.gatekeeper = Gatekeeper(self)
            self.features: list[Feature] = [self.shared(feature) for feature in FEATURES]
            self.refresh()
            self._held = held.pop_all()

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

    async def send(
        self, text: str, attachments: Sequence[Attachment] = ()
    ) -> AsyncGenerator[Event, None]:
        """Runs a turn or a slash command. The last event is `TurnEnded`, which holds any failure."""
        if self.is_busy:
            raise KenError("A turn is running. Steer it, interrupt it, or wait for it to end.")
        events: asyncio.Queue[Event] = asyncio.Queue()
        unsubscribe = self.subscribe(events.put_nowait)
        self.turn = turn = Turn(self)
        self._running = running = turn.start(text, attachments)
        running.add_done_callback(self._announce_end)
        try:
            while not isinstance(event := await events.get(), TurnEnded):
                yield event
            unsubscribe()
            yield event
        finally:
            unsubscribe()
            turn.interrupt()
            await asyncio.wait([running])

    def _announce_end(self, running: "asyncio.Task[TurnEnded]") -> None:
        # Once the task is done, so that whoever hears of it can send again at once.
        if not running.cancelled():
            error = running.exception()
            self.emit(
                TurnEnded(self.id, "failed", 1, error=repr(error)) if error else running.result()
            )

    def answer(self, question_id: str, choice: str, reason: str = "") -> bool:
        """False if the question no longer waits."""
        return self.questions.answer(question_id, Answer(choice, reason))

    def steer(self, text: str) -> bool:
        """Gives the running turn a message for its next step. If False, `send` it instead."""
        if self.turn.takes_steering:
            self.turn.steering.append(text)
        return self.turn.takes_steering

    def interrupt(self) -> None:
        self.turn.interrupt()

    def subscribe(self, listener: Emit) -> Callable[[], None]:
        """Every event, those between turns too. Returns the function that unsubscribes."""
        return self.broadcast.subscribe(listener)

    def set_mode(self, mode: Mode) -> None:
        """Takes effect at once, even during a turn."""
        self._mode = starting_mode(self.project, replace(self.options, mode=mode))
        self.chosen_mode = mode
        self.log_mode()
        self.refresh()
        self.emit(StateChanged())

    def pick_mode(self, mode: Mode) -> None:
        """`set_mode`, for a person's choice in a front end."""
        started_in = self.options.mode or self.project.settings.mode
        if mode == "unrestricted" and started_in != "unrestricted":
            raise UsageError("Only --mode or your own settings can choose unrestricted.")
        self.set_mode(mode)

    def set_agent(self, name: str) -> None:
        self.agent = find_agent(self.project.agents, name)
        self.refresh()
        self.emit(StateChanged())

    def set_model(self, name: str) -> None:
        """From the next turn on."""
        self.models.choose(name)
        self.emit(StateChanged())

    async def close(self) -> None:
        if self._running:
            self.interrupt()
            await asyncio.wait([self._running])
        with self._held:
            await self._jobs.close()
            for feature in self.features:
                await feature.close()
            await self.models.close()
        if self._owns_project:
            await self.project.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def is_watched(self) -> bool:
        return bool(self.broadcast.listeners)

    @property
    def is_busy(self) -> bool:
        return bool(self._running and not self._running.done())

    @property
    def mode(self) -> Mode:
        return stricter(self.parent.mode if self.parent else self.own_mode, self.agent.mode_limit)

    @property
    def own_mode(self) -> Mode:
        """Without the agent's limit. One that came from the settings narrows when they do."""
        return self._mode if self.chosen_mode else stricter(self._mode, self.project.settings.mode)

    @property
    def model(self) -> Model:
        return self.models.current

    @property
    def window(self) -> int:
        limits = self.agent.fields.max_context_tokens, self.models.ceilings.get(self.model.name)
        return min(filter(None, (self.model.window, *limits)))

    # The rest serves the loop, features and slash commands.

    @property
    def top(self) -> "Session":
        """The session that the user talks to."""
        return self.parent.top if self.parent else self

    def emit(self, event: Event) -> None:
        self.broadcast.emit(event)

    async def ask(self, question: Question) -> Answer:
        """With nobody to ask, the answer is `no`."""
        return await self.questions.ask(question, self.emit)

    def shared(self, make: Callable[["Session"], T]) -> T:
        """This session's one instance of a feature or a helper."""
        if make not in self._shared:
            self._shared[make] = make(self)
        instance: T = self._shared[make]
        return instance

    def spend(self, purpose: str, model: str, usage: Usage | None) -> None:
        """Counts a model call that is not part of the conversation."""
        if usage:
            self._log(Spend(purpose, model, usage))
            self.count(purpose, model, usage)

    def count(self, purpose: str, model: str, usage: Usage) -> None:
        self.turn.usage += usage
        if self.parent:
            self.parent.spend(purpose, model, usage)

    def save(self, title: str) -> None:
        """A session is stored with its first message, so that none is empty."""
        if not self.is_saved:
            parent_id = self.parent.id if self.parent else None
            if parent_id is None:
                self._held.enter_context(self.project.holding(self.id))
            self.project.store.create(
                self.id, self.project.root, self.agent.name, title, parent_id=parent_id
            )
            self.is_saved = True
        self.project.store.continue_in(self.id, self.project.root, self.agent.name)

    def log_mode(self) -> None:
        if self.own_mode != self.conversation.mode:
            self._log(ModeChanged(self.own_mode))

    def _log(self, entry: Shown | Spend | ModeChanged) -> None:
        if self.is_saved:
            self.conversation.add(entry)

    async def prepare_model(self) -> None:
        await self.models.prepare()
        self.fit_results_to_window()

    def fit_results_to_window(self) -> None:
        # In characters, so a result takes at most about a fifth of the window.
        self.context.output_limit = min(MAX_RESULT_CHARACTERS, self.window * 2 // 3)

    def refresh(self) -> None:
        """Rebuilds what tools see, after a change of settings, mode or agent."""
        settings, previous = self.project.settings, getattr(self, "context", None)
        if self.agent.name in self.project.agents:
            self.agent = find_agent(self.project.agents, self.agent.name)
        env = command_environment(self.top.id, self.models.resolver.key_names())
        self.context: ToolContext = ToolContext(
            root=self.project.root,
            gate=self.gatekeeper.build_gate(),
            env=env | self.gatekeeper.command_variables(),
            output_folder=output_folder(self.id),
            output_limit=previous.output_limit if previous else MAX_RESULT_CHARACTERS,
            offline=settings.offline,
            seen=self.conversation.seen,
            jobs=self._jobs,
            secrets=settings.secrets(),
        )
