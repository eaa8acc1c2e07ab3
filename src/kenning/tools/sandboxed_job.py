"""Runs a command in the sandbox, and deals with what it leaves behind."""

import asyncio
import re
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from kenning.config import unkept
from kenning.config.secrets import without_credentials
from kenning.permissions.confinement import look_through, sandbox_policy
from kenning.permissions.places import inside
from kenning.protocol.events import Notice, StateChanged
from kenning.protocol.words import shorten, valid_unicode
from kenning.tools.admission import Admission
from kenning.tools.aftermath import Aftermath
from kenning.tools.base import Grant, ToolContext
from kenning.tools.jobs import Job
from kenning.workspace.git import with_git_settings
from kenning.workspace.processes import bash
from kenning.workspace.programs import distrust
from kenning.workspace.sandbox import HAS_MOUNTS, Policy, confined, packages
from kenning.workspace.sandbox.blocks import explain_block, explain_timeout
from kenning.workspace.sandbox.git_copy import GIT_SETTINGS
from kenning.workspace.sandbox.network import Network
from kenning.workspace.sandbox.proxy import proxy_variables

PORT_SECONDS = 0.2  # between two looks at what a job listens on
_JAVAS_ECHO = re.compile(r"(?m)^Picked up JAVA_TOOL_OPTIONS: .*\n")


class SandboxedJob(Job):
    def __init__(self, text: str, context: ToolContext, grant: Grant, *, background: bool) -> None:
        super().__init__(context.buffer, None if background else grant.progress)
        self._text, self._context, self._verdict = text, context, grant.verdict
        self._is_background, self._call_id = background, grant.call_id
        self._admission = Admission(context, grant, self.notes.append)
        self._network: Network | None = None
        self._announced: set[tuple[int, int]] = set()
        self._hidden_env: list[str] = []
        self.timeout_hint = explain_timeout(read_only=grant.verdict.read_only)

    async def launch(self) -> Self:
        context, sandbox, verdict = self._context, self._context.sandbox, self._verdict
        context.output_folder.mkdir(0o700, parents=True, exist_ok=True)
        book = context.gate.rulebook()
        sights = look_through(book.places.folders)
        policy = sandbox_policy(
            book, context.env, sandbox.open_scratch(), sights, read_only=verdict.read_only
        )
        distrust(policy.writable)
        aftermath = Aftermath(book.places, policy, sights, sandbox)
        with ExitStack() as stack:
            stack.callback(aftermath.discard)
            if verdict.git_folders and not self._is_background:
                copying = asyncio.create_task(
                    asyncio.to_thread(aftermath.copy_git, verdict.git_folders)
                )
                try:
                    policy = await asyncio.shield(copying)
                finally:
                    await asyncio.wait([copying])  # or an interrupt would leave the copy behind
            # The shared one may lead to a service that a job was let through to.
            loopback = None if verdict.read_only and HAS_MOUNTS else sandbox.loopback
            if loopback:
                self._network = Network(loopback, sandbox.relays, self._admission.admit)
                stack.callback(self._network.close)
                stack.callback(self._admission.withdraw)
            env, policy = self._environment(self._with_closed_ports(policy))
            if verdict.git_folders:
                env = with_git_settings(env, GIT_SETTINGS)
            home = [book.places.home] if inside(book.places.home, policy.writable) else []
            stack.callback(unkept.watch([*policy.writable, *home]))
            self._watch_hidden_files(policy, stack)
            hook = self._network.before_connecting if self._network else None
            launch = confined(bash(self._text), policy, loopback, hook)
            self.start(launch.argv, context.root, env | launch.variables, launch.popen)
            self.winding_up = asyncio.create_task(self._wind_up(aftermath, stack.pop_all()))
        return self

    @property
    def paused_seconds(self) -> float:
        return self._admission.waited

    def read(self) -> str:
        return _JAVAS_ECHO.sub("", super().read())

    def news(self) -> list[str]:
        self._publish_ports()
        return super().news()

    def explain(self, output: str) -> list[str]:
        status, found = self.process.status, []
        if not self._admission.has_refused:
            found += [explain_block(self._text, output, status, read_only=self._verdict.read_only)]
        if status and (names := ", ".join(self._hidden_env)):
            found.append(f"[The sandbox hides {names}. Only the user can let commands read it.]")
        return list(filter(None, found))

    def receive(self, chunk: bytes) -> None:
        if HAS_MOUNTS:
            self._context.sandbox.saves.check()
        super().receive(chunk)

    def _environment(self, policy: Policy) -> tuple[dict[str, str], Policy]:
        env, outcome = without_credentials(self._context.env), self._admission.outcome("pypi.org")
        can_download = outcome == "allow" or (outcome == "ask" and self._context.can_ask)
        env |= packages.variables(env, policy, can_download=can_download and bool(self._network))
        if self._network:
            env |= proxy_variables(env, self._network.proxy_port)
        if can_download and ("pnpm" in self._text or (policy.root / "pnpm-lock.yaml").exists()):
            variables, mounts = packages.pnpm_store(env, policy.cache)
            return env | variables, replace(policy, copies=policy.copies | mounts)
        return env, policy

    def _with_closed_ports(self, policy: Policy) -> Policy:
        sandbox = self._context.sandbox
        if not (self._network and sandbox.loopback) or sandbox.loopback.is_private:
            return policy
        own = {self._network.proxy_port, *sandbox.relays.published}
        ports = sorted({one.port for one in sandbox.loopback.listeners()} - own)
        closed = [port for port in ports if self._admission.outcome(f"localhost:{port}") != "allow"]
        return replace(policy, closed_ports=closed)

    def _watch_hidden_files(self, policy: Policy, stack: ExitStack) -> None:
        context = self._context
        files = [p for p in policy.hidden if inside(p, context.gate.places.folders) and p.is_file()]
        self._hidden_env = [context.shown(path) for path in files if path.name.startswith(".env")]

        def stop(path: Path) -> None:
            if self.cut_off(f"{context.shown(path)} was saved, and would no longer be hidden"):
                self._warn(
                    f"Stopped `{shorten(self._text, 100)}`, which could have read {context.shown(path)}."
                )

        if HAS_MOUNTS:
            context.sandbox.saves.watch(files, stop)
            stack.callback(context.sandbox.saves.forget, stop)

    async def _wind_up(self, aftermath: Aftermath, stack: ExitStack) -> None:
        with stack:
            while await self.process.wait(PORT_SECONDS if self._is_background else None) is None:
                self._publish_ports()
            unanswered = [
                f"The command ended while the question about {host} was still open. Run it again."
                for host in self._admission.withdraw()
            ]
            for finding in [*unanswered, *await asyncio.to_thread(aftermath.settle, self._call_id)]:
                self.notes.append(f"[{finding}]")
                self._warn(finding)

    def _publish_ports(self) -> None:
        if not (self._network and self._is_background and self.process.status is None):
            return
        with suppress(OSError):
            published = self._network.publish(self.process.pid).items()
            for inner, outer in sorted(published - self._announced):
                self._announced.add((inner, outer))
                url = f"http://localhost:{outer}"
                self.urls.append(url)
                moved = "" if inner == outer else f", since their own port {inner} is taken"
                self.notes.append(f"[It listens on port {inner}. The user can open {url}{moved}.]")
                self._context.emit(Notice(f"`{shorten(self.command, 100)}` is at {url}"))
                self._context.emit(StateChanged())

    def _warn(self, text: str) -> None:
        self._context.emit(Notice(valid_unicode(text), "warning"))
