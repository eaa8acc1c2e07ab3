"""A workspace, with all that its sessions share."""

import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from kenning.config.agents import BUILT_IN, Agent, read_agents
from kenning.config.files import broken, line_of
from kenning.config.levels import Level, read_level
from kenning.config.settings import Settings
from kenning.config.trust import (
    Claim,
    claims_of,
    grant_trust,
    is_trusted,
    refuse_under_session,
)
from kenning.features.chatlogs.service import adopt_chatlogs
from kenning.models.endpoints import Resolver
from kenning.permissions.rules import parse_rule
from kenning.protocol.entries import SessionInfo
from kenning.protocol.errors import SessionBusyError, UsageError
from kenning.store.database import connect
from kenning.store.folders import forget_lock, locked
from kenning.store.sessions import SessionStore
from kenning.tools.output import output_folder
from kenning.workspace.identity import identify
from kenning.workspace.paths import existing_folder, find_workspace

T = TypeVar("T")


class Project:
    settings: Settings
    agents: dict[str, Agent]
    claims: list[Claim]  # the workspace's settings that need trust, whether they have it or not
    trusted: bool
    warnings: list[str]

    def __init__(
        self,
        folder: Path | str | None = None,
        *,
        trust: bool = False,
        user_settings_only: bool = False,
    ) -> None:
        """Without `folder`, the workspace is found from the current one. `trust` is not saved."""
        if trust:
            refuse_under_session("trust a workspace")
        self.root = find_workspace() if folder is None else existing_folder(folder)
        self.trusted_for_now = trust
        self._user_settings_only = user_settings_only
        self._shared: dict[Callable[[Project], Any], Any] = {}
        self.reload()

    @property
    def name(self) -> str:
        return self.settings.levels[-1].config.name or self.root.name

    @cached_property
    def db(self) -> sqlite3.Connection:
        return connect(self.settings.db_path)

    @cached_property
    def store(self) -> SessionStore:
        identify(self.db, self.root)  # a project that has moved keeps its conversations
        return SessionStore(self.db)

    def reload(self) -> None:
        """Reads the settings and agents again. If a file is broken, nothing changes."""
        warnings: list[str] = []
        levels = [read_level(Path.home(), warnings, is_workspace=False)]
        agents = {agent.name: agent for agent in BUILT_IN} | read_agents(levels[0], warnings)
        claims, trusted = [], True
        if self.root != Path.home().resolve() and not self._user_settings_only:
            level = read_level(self.root, warnings, is_workspace=True)
            own = {  # those written for Claude Code are below the user's own
                name: agent
                for name, agent in read_agents(level, warnings).items()
                if agent.origin != "claude" or name not in agents or agents[name].path is None
            }
            claims, problem = claims_of(level, own, agents), None
            try:
                if claims:
                    claims += Resolver(Settings([*levels, level])).key_claims()
            except UsageError as error:
                problem = error  # it must not stop a user who does not trust the workspace anyway
            trusted = self.trusted_for_now or is_trusted(self.root, claims)
            if problem and not trusted:
                warnings.append(str(problem))
            agreed = is_trusted(self.root, [claim for claim in claims if claim.setting == "hooks"])
            levels.append(level if trusted else level.untrusted(hooks_were_agreed=agreed))
            agents |= {n: a if trusted else a.untrusted(agents.get(n)) for n, a in own.items()}
        for level in levels:
            _check_rules(level)
        self.settings = Settings(levels)
        self.agents, self.claims, self.trusted, self.warnings = agents, claims, trusted, warnings

    @property
    def left_out(self) -> list[Claim]:
        return [] if self.trusted else self.claims

    def trust(self) -> None:
        """Records the user's agreement to `claims`, as they were when last read and shown."""
        grant_trust(self.root, self.claims)
        self.reload()

    @contextmanager
    def editing_settings(self) -> Iterator[None]:
        """Around a change that the user asked for, which need not then be trusted separately."""
        refuse_under_session("change settings")
        self.reload()
        before = self.claims
        all_agreed = is_trusted(self.root, before) or not (before or self.knowledge_files())
        yield
        self.reload()
        if all_agreed and self.claims != before:
            self.trust()

    def knowledge_files(self) -> list[Path]:
        patterns = (".agents/knowledge.md", ".agents/agents/*/memory.md")
        return [path for pattern in patterns for path in sorted(self.root.glob(pattern))]

    def shared(self, make: Callable[["Project"], T]) -> T:
        """One instance for all sessions, such as the MCP pool. Its `aclose` runs at the end."""
        if make not in self._shared:
            self._shared[make] = make(self)
        instance: T = self._shared[make]
        return instance

    def sessions(self, agent: str | None = None, limit: int = 50) -> list[SessionInfo]:
        """This workspace's conversations, newest first, with those in its agents' chatlogs/."""
        travelling = [info for info in adopt_chatlogs(self) if agent in (None, info.agent)]
        found = {
            info.id: info for info in [*self.store.recent(self.root, agent, limit), *travelling]
        }
        return sorted(found.values(), key=lambda info: -info.updated_at)[:limit]

    def find_session(self, id_or_prefix: str) -> SessionInfo:
        adopt_chatlogs(self)
        found = self.store.find(id_or_prefix)
        return found if found.workspace else replace(found, workspace=str(self.root))

    @contextmanager
    def holding(self, session_id: str) -> Iterator[None]:
        """Only one holder at a time writes to a session."""
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(f"session-{session_id}", wait=False))
            except BlockingIOError:
                raise SessionBusyError(session_id) from None
            yield

    def delete_session(self, session_id: str) -> None:
        """Erases a session and all that was stored for it."""
        from kenning.app.features import FEATURES

        with self.holding(session_id):
            for member in self.store.family(session_id):
                for feature in FEATURES:
                    feature.erase(self, member)
                shutil.rmtree(output_folder(member), ignore_errors=True)
            self.store.delete(session_id)
            forget_lock(f"session-{session_id}")

    async def close(self) -> None:
        while self._shared:
            _, instance = self._shared.popitem()
            if hasattr(instance, "aclose"):
                await instance.aclose()
        if "db" in self.__dict__:
            self.db.close()


def _check_rules(level: Level) -> None:
    rules = level.config.permissions
    for text in [*rules.allow, *rules.ask, *rules.deny]:
        try:
            parse_rule(text)
        except UsageError as error:
            raise broken(level.config_path, line_of(level.config_path, text), str(error)) from error
