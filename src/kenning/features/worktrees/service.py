"""Lists, shows, merges and discards a project's worktrees."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from kenning.agent.project_state import ProjectState
from kenning.protocol.entries import SessionInfo
from kenning.protocol.errors import ConflictError, KenError, NotFoundError
from kenning.protocol.words import did_you_mean, valid_unicode
from kenning.protocol.worktrees import Merge, WorktreeInfo, WorktreeReview
from kenning.workspace.git import read_git
from kenning.workspace.git_history import diffs_from
from kenning.workspace.repository import GitError
from kenning.workspace.worktrees import Worktree, names_in, origin_of

__all__ = ["WorktreeService", "origin_of"]


class WorktreeService:
    """Call it in a thread. `held` is the sessions that the caller has open, and keeps from working."""

    def __init__(self, project: ProjectState, forget: Callable[[Path], None]) -> None:
        """`forget` drops what is stored about a folder that is gone."""
        self._project, self._forget = project, forget

    def names(self) -> list[str]:
        return names_in(self._project.identity.project)

    def all(self) -> list[WorktreeInfo]:
        return [self._info(self._project.worktree(name)) for name in self.names()]

    def conversations(self, name: str) -> list[SessionInfo]:
        return self._project.store.in_worktree(self._project.root, name)

    def review(self, name: str) -> WorktreeReview:
        """All that a merge would bring, committed or not."""
        info = self._info(worktree := self._find(name))
        if info.problem:
            raise KenError(info.problem)
        diffs, left_out = diffs_from(worktree.top, "diff", worktree.base(), info.state)
        return WorktreeReview(info, diffs, left_out, [*map(valid_unicode, worktree.ignored())])

    def merge(
        self, name: str, message: str = "", state: str = "", held: Collection[str] = ()
    ) -> Merge:
        """Into the branch of the user's checkout. `message` is for what is not yet committed."""
        self._project.caller.require_user("merge a worktree")
        with self._alone(worktree := self._find(name), held):
            info = self._info(worktree)
            if state and state != info.state:
                raise ConflictError("The worktree has changed since it was shown. Review it again.")
            if conflicts := worktree.merge(message.strip() or info.title or f"Work on {name}"):
                return Merge(name, info.target, conflicts=[*map(valid_unicode, conflicts)])
            kept_for = [*map(valid_unicode, worktree.ignored())]
            try:
                if not kept_for:
                    self._remove(worktree)
            except GitError:
                kept_for = ["a repository of its own"]
            return Merge(name, info.target, info.files, kept_for=kept_for)

    def discard(self, name: str, held: Collection[str] = ()) -> str:
        """Says what was done."""
        self._project.caller.require_user("discard a worktree")
        with self._alone(worktree := self._find(name), held):
            way_back = ""
            with suppress(GitError):
                if not worktree.is_spent():
                    way_back = f"`git branch {worktree.branch} {worktree.last_copy()[:12]}`"
            self._remove(worktree, force=True)
        advice = (
            f" For two weeks, {way_back} brings back its commits and files,"
            " but not those that git ignores, nor a repository inside it."
        )
        return f"Discarded {name}.{advice if way_back else ''}"

    def remove_if_spent(self, worktree: Worktree, held: Collection[str]) -> bool:
        """Only if that loses nothing, and no other conversation has it open."""
        with suppress(KenError), self._alone(worktree, held):
            if worktree.exists and worktree.is_spent():
                self._remove(worktree)
        return not worktree.exists

    def _find(self, name: str) -> Worktree:
        if name not in (names := self.names()):
            raise NotFoundError(f"There is no worktree {name!r}.{did_you_mean(name, names)}")
        return self._project.worktree(name)

    def _info(self, worktree: Worktree) -> WorktreeInfo:
        info = WorktreeInfo(worktree.name, str(worktree.root), worktree.target, 0, 0, 0, [], "")
        for saved in self.conversations(worktree.name)[:1]:
            is_in_it = saved.worktree == worktree.name
            info = replace(info, session_id=saved.id if is_in_it else "", title=saved.title)
        try:
            base, tree = worktree.base(), worktree.snapshot()
            conflicts = [*map(valid_unicode, worktree.conflicts(tree))]
        except (GitError, OSError) as error:
            return replace(info, problem=valid_unicode(str(error)))
        listing = read_git(worktree.top, "diff", "--numstat", "--no-textconv", "-M", base, tree)
        rows = [line.split("\t") for line in listing.splitlines()]
        added, removed = (sum(int(row[at]) for row in rows if row[at] != "-") for at in (0, 1))
        return replace(
            info, files=len(rows), added=added, removed=removed, conflicts=conflicts, state=tree
        )

    @contextmanager
    def _alone(self, worktree: Worktree, held: Collection[str]) -> Iterator[None]:
        """Raises SessionBusyError if another process has one of its conversations open."""
        with ExitStack() as stack:
            stack.enter_context(worktree.exclusively())
            for saved in self.conversations(worktree.name):
                if saved.id not in held:
                    stack.enter_context(self._project.holding(saved.id))
            yield

    def _remove(self, worktree: Worktree, *, force: bool = False) -> None:
        worktree.remove(force=force)
        self._forget(worktree.root)
