"""What a tool is: a schema, and a function from arguments to an action that the gate can judge."""

import os
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

import msgspec

from kenning.config.settings import Settings
from kenning.permissions.gate import Gate, Verdict
from kenning.permissions.places import inside
from kenning.protocol.effects import Effect
from kenning.protocol.errors import ToolError
from kenning.protocol.events import Event, Notice
from kenning.protocol.messages import FileDiff, Image, PlanStep, ToolSpec
from kenning.tools.jobs import Jobs
from kenning.tools.output import OutputBuffer
from kenning.tools.sandbox import TMP, Sandbox
from kenning.tools.schema import compact_schema
from kenning.workspace import paths

A = TypeVar("A")


class ToolContext(Protocol):
    """What a tool sees of its session."""

    root: Path
    output_folder: Path
    forked_outputs: list[Path]  # the same, of the sessions that it was forked from
    seen: dict[str, str]  # path to digest, of each file as the model last saw it
    jobs: Jobs
    sandbox: Sandbox

    @property
    def settings(self) -> Settings: ...

    @property
    def gate(self) -> Gate: ...

    @property
    def env(self) -> dict[str, str]:
        """The environment of commands."""

    @property
    def output_limit(self) -> int:
        """The most characters in one result."""

    @property
    def can_ask(self) -> bool: ...

    def emit(self, event: Event) -> None: ...

    def resolve(self, written: str) -> Path:
        return paths.resolve(self.root, self.located(written))

    def located(self, written: str) -> str:
        """In the modes with a sandbox, /tmp is the one that commands see."""
        if not written.startswith("/tmp") or not (scratch := self.gate.places.scratch):
            return written
        from kenning.permissions.confinement import seen_in_tmp

        places, path = self.gate.places, Path(os.path.normpath(written))
        shared = [*places.writable, *seen_in_tmp(places, self.env), scratch]
        if not path.is_relative_to("/tmp") or inside(path, shared):
            return written
        own = self.sandbox.open_scratch() / path.relative_to("/tmp")
        # The user may have named a file of their own there. Reading it asks, as ever.
        return written if os.path.lexists(path) and not os.path.lexists(own) else str(own)

    def keep_scratch(self) -> None:
        if not self.sandbox.keeps_scratch and self.sandbox.scratch != TMP:
            self.sandbox.keeps_scratch = True
            self.emit(Notice(f"What the model writes to /tmp is in {self.sandbox.scratch}."))

    def shown(self, path: Path) -> str:
        if path.is_relative_to(scratch := self.sandbox.scratch) and scratch != TMP:
            return paths.shown(self.root, TMP / path.relative_to(scratch))
        return paths.shown(self.root, path)

    def buffer(self) -> OutputBuffer:
        return OutputBuffer(self.output_folder, self.output_limit)


class Output(msgspec.Struct, frozen=True):
    text: str  # for the model
    summary: str = ""  # one line for the screen
    is_error: bool = False
    is_pending: bool = False
    images: list[Image] = []
    diffs: list[FileDiff] = []
    plan: list[PlanStep] = []
    seen: dict[str, str] = {}


class Grant(msgspec.Struct):
    """Handed to an action once the gate has let it through."""

    call_id: str
    verdict: Verdict
    progress: Callable[[str], None]
    # Passes further effects through the gate, as for a redirect. Raises RefusedError.
    request: Callable[[Sequence[Effect], str], Awaitable[Verdict]]
    # Set by an action that has something worth keeping if it is interrupted.
    partial_output: Callable[[], str] = str


class Action(msgspec.Struct, frozen=True):
    """A call that is ready to run. Making one reads and changes nothing."""

    summary: str
    effects: Sequence[Effect]
    run: Callable[[Grant], Awaitable[Output]]
    preview: Callable[[], list[FileDiff]] = list


class Tool(msgspec.Struct, frozen=True):
    spec: ToolSpec
    prepare: Callable[[dict[str, Any], ToolContext], Action]
    parallel: bool = False  # may run beside its neighbours in one reply
    essential: bool = False  # offered even to a model with a very small window

    @property
    def name(self) -> str:
        return self.spec.name


def tool(
    name: str,
    description: str,
    arguments: type[A],
    *,
    parallel: bool = False,
    essential: bool = False,
) -> Callable[[Callable[[A, ToolContext], Action]], Tool]:
    """Declares a tool whose arguments are checked against a Struct."""

    def declare(prepare: Callable[[A, ToolContext], Action]) -> Tool:
        spec = ToolSpec(name, description, compact_schema(arguments))

        def checked(given: dict[str, Any], context: ToolContext) -> Action:
            try:
                parsed = msgspec.convert(given, arguments, strict=False)
            except msgspec.ValidationError as error:
                schema = msgspec.json.encode(spec.parameters).decode()
                raise ToolError(
                    f"Bad arguments for {name}: {error}. Its schema: {schema}"
                ) from error
            return prepare(parsed, context)

        return Tool(spec, checked, parallel, essential)

    return declare


class Arguments(msgspec.Struct, forbid_unknown_fields=True):
    # An ignored argument, such as a folder to run in, would make the call do something else.
    pass


def describe_os_error(error: OSError, root: Path) -> str:
    name = paths.shown(root, Path(error.filename)) if isinstance(error.filename, str | Path) else ""
    return f"{name}: {error.strerror}." if name else f"{error.strerror or error}."
