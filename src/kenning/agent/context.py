"""A session's state: all that the runner, a feature or a tool sees of it."""

import asyncio
import sqlite3
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from msgspec.structs import replace

from kenning.agent.approvals import Approvals
from kenning.agent.broadcast import Broadcast, Notify
from kenning.agent.choices import Choices
from kenning.agent.conversation import Conversation
from kenning.agent.models import OpenModels
from kenning.agent.project_state import ProjectState
from kenning.agent.questions import Questions
from kenning.config.agents import Agent
from kenning.config.settings import Settings
from kenning.models.endpoints import real_name
from kenning.models.model import Model
from kenning.permissions.gate import Gate
from kenning.protocol import events
from kenning.protocol.effects import Mode, stricter
from kenning.protocol.entries import (
    Aside,
    CommandRun,
    Fork,
    ModeChanged,
    SessionInfo,
    Shown,
    ShownEvent,
    Spend,
)
from kenning.protocol.errors import KenError, LimitError, UsageError
from kenning.protocol.messages import FileDiff, Message, ToolCall, ToolResult, Usage
from kenning.protocol.options import DEFAULT_AGENT, Options, Picks
from kenning.protocol.words import counted
from kenning.store.sessions import new_session_id
from kenning.tools.base import Action, Grant, Tool, ToolContext
from kenning.tools.jobs import Jobs
from kenning.tools.output import MAX_RESULT_CHARACTERS, output_folder
from kenning.tools.sandbox import Sandbox
from kenning.workspace.line_changes import LineChanges
from kenning.workspace.processes import command_environment

if TYPE_CHECKING:
    from kenning.workspace.worktrees import Worktree

_AWS_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")


@dataclass
class Turn:
    """What is known about the running turn, or the last one."""

    is_running: bool = False
    number: int = 0  # of the user's message in the log; 0 until that is saved
    steps: int = 0
    usage: Usage = field(default_factory=Usage)
    answer: str = ""
    steering: list[str] = field(default_factory=list)  # typed meanwhile, and not yet delivered
    shown_early: list[ShownEvent] = field(default_factory=list)  # before it had a number
    changed_files: bool = False  # known for certain: a command only may have
    unverified: bool = False
    broke_a_rule: bool = False
    follows_undo: bool = False


class Context(ToolContext):
    """A delegate is handed its questions, approvals and budget here, and keeps no parent."""

    # The runner supplies these, since they involve every feature.
    # `spawn` takes an agent, its task, the call's id, and the name of a new worktree or None.
    spawn: Callable[[str, str, str, str | None], Awaitable[events.TurnEnded]]
    run_calls: Callable[[list[ToolCall]], Awaitable[list[ToolResult]]]
    changed_lines: Callable[[], Awaitable[list[LineChanges]]]  # by the user's turn, so far
    own_command: Callable[[str, int], AbstractAsyncContextManager[tuple[Action, Grant]]]

    def __init__(
        self,
        project: ProjectState,
        options: Options,
        saved: SessionInfo | None = None,
        parent: "Context | None" = None,
    ) -> None:
        self.project = project
        self.worktree: Worktree | None = parent.worktree if parent else None
        name = saved.worktree or None if saved else options.worktree
        if name is not None:
            self.worktree = project.worktree(name, parent.root if parent else None)
        self.root: Path = self.worktree.root if self.worktree else project.root  # where tools work
        # If not, what it changes is checkpointed and checked as a part of its delegator's turn.
        self.owns_root: bool = not (parent and parent.root == self.root)
        self.lent_worktrees: list[Worktree] = []  # to its delegates
        self.caller = replace(project.caller, can_ask=options.can_ask)
        self.id = saved.id if saved else new_session_id()
        # This session's id, then that of each session above it.
        self.lineage: tuple[str, ...] = (self.id, *(parent.lineage if parent else ()))
        self.output_folder, self.jobs, self.turn = output_folder(self.id), Jobs(self.emit), Turn()
        self.sandbox: Sandbox = parent.sandbox if parent else Sandbox()
        self.broadcast = Broadcast(self.keep_shown)
        self._first_commands: list[CommandRun] = []  # run before the session was saved
        self.tools: dict[str, Tool] = {}  # as of the latest turn
        self._env: tuple[object, dict[str, str]] | None = None  # with what it was built from
        with ExitStack() as held:
            if saved:
                held.enter_context(project.holding(self.id))
            self.conversation = Conversation(
                project, self.id, is_saved=bool(saved), billed=not parent
            )
            agent = saved.agent if saved and saved.agent in project.agents else DEFAULT_AGENT
            self.choices: Choices = (
                parent.choices.for_delegate(
                    options.agent or agent, self.conversation, parent.model.endpoint
                )
                if parent
                else Choices(project, options, self.conversation, agent)
            )
            self._held = held.pop_all()
        self.seen = self.conversation.seen
        forks = (one.entry for one in self.conversation.entries if isinstance(one.entry, Fork))
        # An imported log may name anything.
        self.forked_outputs = [output_folder(one.source) for one in forks if one.source.isalnum()]
        self.models = OpenModels(project, self.choices, self._agree_to_download)
        self.questions: Questions = (
            parent.questions if parent else Questions(can_ask=options.can_ask)
        )
        self.approvals: Approvals = Approvals(
            project,
            self.choices,
            self,
            self.questions,
            self.choose,
            parent.approvals if parent else None,
        )
        self.added_tools: list[Tool] = parent.added_tools if parent else []
        self.inherited_tools = set(parent.tools) if parent else None
        self.call_ids: set[str] = parent.call_ids if parent else self.conversation.call_ids
        self.notify_once: Notify = parent.notify_once if parent else self.broadcast.notify_once
        self._delegating_turn: Turn | None = parent.whole_turn if parent else None
        self._bill: Callable[[str, str, Usage, str], None] | None = parent.spend if parent else None
        self._blanked: set[str] = parent._blanked_keys() if parent else set()

    @property
    def is_delegate(self) -> bool:
        return len(self.lineage) > 1

    @property
    def start_folder(self) -> Path:
        """Where the user is, if that is inside the workspace."""
        here, top = self.caller.folder, self.project.root
        if here and top in here.parents:
            here = self.root / here.relative_to(top)
        return here if here and self.root in here.parents and here.is_dir() else self.root

    @property
    def prompt_variables(self) -> dict[str, object]:
        """What a command or a skill can name, as in `${CLAUDE_SESSION_ID}`."""
        return {"SESSION_ID": self.lineage[-1], "PROJECT_DIR": self.project.root}

    @property
    def can_ask(self) -> bool:
        return self.questions.can_ask

    @property
    def whole_turn(self) -> Turn:
        """The user's turn. Its limits count the work of its delegates too."""
        return self._delegating_turn or self.turn

    @property
    def settings(self) -> Settings:
        return self.project.settings

    @property
    def agent(self) -> Agent:
        return self.choices.agent

    @property
    def mode(self) -> Mode:
        return self.choices.mode

    @property
    def gate(self) -> Gate:
        return self.approvals.gate

    @property
    def model(self) -> Model:
        return self.models.current

    @property
    def window(self) -> int:
        limits = self.agent.fields.max_context_tokens, self.models.ceilings.get(self.model.name)
        return min(filter(None, (self.model.window, *limits)))

    @property
    def output_limit(self) -> int:
        """In characters, so that a result takes at most about a fifth of the window."""
        if self.models.in_turn is None:
            return MAX_RESULT_CHARACTERS
        return min(MAX_RESULT_CHARACTERS, self.window * 2 // 3)

    @property
    def env(self) -> dict[str, str]:
        basis = self.settings, self.mode, self.models.in_turn
        if self._env is None or self._env[0] != basis:
            withheld = self.choices.resolver.key_names()
            env = command_environment(self.caller.environment, self.lineage[-1], withheld)
            env["KEN_MODE"] = stricter(self.mode, "smart")
            self._env = basis, env | dict.fromkeys(self._blanked_keys(), "")
        return self._env[1]

    def emit(self, event: events.Event) -> None:
        self.broadcast.emit(event)

    async def ask(
        self,
        topic: events.Topic,
        text: str,
        choices: list[events.Choice],
        detail: str = "",
        diffs: Sequence[FileDiff] = (),
    ) -> events.Answer:
        """With nobody to ask, the answer is `no`."""
        question = events.QuestionAsked(
            events.new_question_id(), topic, text, choices, detail, list(diffs)
        )
        return await self.questions.ask(question, self.emit)

    async def pick(self, text: str, choices: list[events.Choice], detail: str = "") -> str:
        """The value that the user picks. Empty if they decline, or if nobody can be asked."""
        answer = await self.ask("pick", text, choices, detail)
        return "" if answer.choice == "no" else answer.choice

    def choose(self, **picks: Unpack[Picks]) -> None:
        self.choices.change(**picks)
        self.log_mode()
        self.emit(events.StateChanged())

    async def prepare_root(self) -> None:
        """A worktree is made when it is first needed, and again if it has been merged since."""
        if self.worktree and not self.worktree.exists:
            self.emit(events.Notice(await asyncio.to_thread(self.worktree.create)))

    async def prepare_model(self) -> None:
        """Settles which model this turn talks to, and loads it or asks for its limits."""
        model = self.models.in_turn = self.models.at(endpoint := self.choices.endpoint())
        if not (self.is_delegate or self.choices.names_a_model):
            why = f"{endpoint.key.name} is set" if endpoint.key else "no model or key is set"
            self.notify_once(f"Using {real_name(endpoint)}, because {why}.", "info")
        await model.prepare(self.emit)

    def save(self, title: str) -> None:
        """Stores the session. That waits for its first message, so that none is empty."""
        project, agent = self.project, self.agent.name
        if not self.conversation.is_saved:
            parent_id = self.lineage[1] if self.is_delegate else None
            if parent_id is None:
                self._held.enter_context(project.holding(self.id))
            name = self.worktree.name if self.worktree else ""
            project.store.create(
                self.id, project.root, agent, title, parent_id=parent_id, worktree=name
            )
            self.conversation.is_saved = True
            for command in self._first_commands:
                self.log(command)
        project.store.continue_in(self.id, project.root, agent)

    def log(self, entry: Aside) -> None:
        if self.conversation.is_saved:
            self.conversation.add(entry)
        elif isinstance(entry, CommandRun):
            self._first_commands.append(entry)

    def keep_shown(self, event: ShownEvent) -> None:
        """Logs it, after the message or the command that led to it."""
        if self.turn.is_running and not self.turn.number:
            self.turn.shown_early.append(event)
        elif self.turn.is_running or not isinstance(event, events.Notice):
            with suppress(sqlite3.Error):  # it may be the one that says that the disk is full
                self.log(Shown(event))

    def log_mode(self) -> None:
        if self.choices.own_mode != self.conversation.mode:
            self.log(ModeChanged(self.choices.own_mode))

    def spend(self, purpose: str, model: str, usage: Usage | None, agent: str = "") -> None:
        """Counts a model call that is not part of the conversation."""
        if usage:
            self.log(Spend(purpose, model, usage, agent))
            self._count(purpose, model, usage, agent)

    def count_step(self, reply: Message) -> None:
        self.turn.steps += 1
        if self.is_delegate:
            self.whole_turn.steps += 1
        self.turn.answer = "" if reply.calls else reply.text
        if reply.usage:
            self._count("delegate", reply.model, reply.usage)
        if self.choices.options.max_cost is not None and self.turn.usage.cost is None:
            self.notify_once(
                f"The price of {reply.model} is unknown, so the cost limit cannot stop this turn."
            )

    def check_limits(self) -> None:
        if not self.root.is_dir():
            raise KenError(
                f"The workspace {self.root} no longer exists. Restore it, or work in another folder."
            )
        if self.whole_turn.steps >= (steps := self.choices.max_steps):
            raise LimitError(
                f"Stopped at the limit of {counted(steps, 'step')}. Continue, or raise --max-steps."
            )
        limit, spent = self.choices.options.max_cost, self.whole_turn.usage.cost
        if limit is not None and spent and spent >= limit:
            raise LimitError(
                f"Stopped at the cost limit: ${spent:.4f} of ${limit:g}. Continue, or raise --max-cost."
            )

    async def close(self) -> None:
        with self._held:
            await self.models.close()
            if not self.is_delegate:
                await self.sandbox.close()

    def _count(self, purpose: str, model: str, usage: Usage, agent: str = "") -> None:
        self.turn.usage += usage
        if self._bill:
            self._bill(purpose, model, usage, agent or self.agent.name)

    def _blanked_keys(self) -> set[str]:
        """AWS keys are Kenning's own only while it talks to Bedrock."""
        present = self.caller.environment.keys() & _AWS_KEYS
        with suppress(UsageError):
            if present and self.choices.endpoint().provider.name == "bedrock":
                return present
        return self._blanked

    async def _agree_to_download(self, question: str) -> bool:
        if not self.choices.options.confirm_downloads:
            return True
        choices = [events.Choice("yes", "Download"), events.Choice("no", "Not now")]
        return (await self.ask("confirm", question, choices)).choice == "yes"
