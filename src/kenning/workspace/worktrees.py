"""Git worktrees in which conversations work apart, and how their work comes back."""

import filecmp
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from kenning.config.levels import FOLDER
from kenning.protocol.errors import KenError, UsageError
from kenning.protocol.words import listed, valid_unicode
from kenning.store.folders import locked, standard_folder
from kenning.workspace.build_folders import can_be_rebuilt
from kenning.workspace.git import commit_id, current_branch, read_git, without_own_filters
from kenning.workspace.paths import git_root
from kenning.workspace.programs import distrust
from kenning.workspace.repository import GitError, Repository
from kenning.workspace.textfiles import is_binary

NAME = re.compile(r"[^\W_][\w-]{0,63}")
INCLUDED = ".worktreeinclude"
_MADE_UP = re.compile("task-[0-9a-f]{4}")
_NEVER_ADDED = ":(exclude,glob)**/__pycache__/**"
_NEVER_COPIED = f":(exclude,glob)**/{FOLDER}/**"  # settings and keys are read from the project
_KEPT = "kenning-kept"  # in its git folder
_UNFINISHED = ("rebase-merge", "rebase-apply", "CHERRY_PICK_HEAD", "REVERT_HEAD")


def worktrees_folder() -> Path:
    """Outside the data folder, which commands cannot see, and with no space in it on a Mac."""
    return standard_folder("XDG_DATA_HOME", "~/.local/share", "kenning-worktrees").resolve()


def names_in(project_id: str) -> list[str]:
    return sorted(pointer.parent.name for pointer in _folder_of(project_id).glob("*/.git"))


def origin_of(root: Path) -> tuple[Path, str] | None:
    """For a folder in one of our worktrees: the same in the user's checkout, and the name."""
    if not (worktrees_folder() in root.parents and (own := Repository.holding(root))):
        return None
    return own.common.parent / root.relative_to(own.top), own.top.name


def _folder_of(project_id: str) -> Path:
    return worktrees_folder() / project_id.partition("/")[0]


class Worktree:
    """It need not exist. The repository's hooks never run here, since they may run a model's code."""

    def __init__(self, project_id: str, name: str, source: Path) -> None:
        """`source` is the folder that it branches off, and is merged into."""
        if not (repository := Repository.holding(source)):
            raise UsageError(f"A worktree needs a git repository, and {source} is in none.")
        if name and not NAME.fullmatch(name):
            raise UsageError(
                f"{name!r} cannot name a worktree. Use up to 64 letters, digits, - and _."
            )
        self.name = name
        while not self.name or (not name and self.name in names_in(project_id)):
            self.name = f"task-{os.urandom(2).hex()}"
        self.source, self.branch = repository, f"kenning/{self.name}"
        self.top = _folder_of(project_id) / self.name
        self.root = self.top / source.relative_to(repository.top)
        distrust([worktrees_folder()])

    @property
    def exists(self) -> bool:
        return Repository.holding(self.top) is not None and git_root(self.top) == self.top

    @property
    def is_disposable(self) -> bool:
        """Whether it may go unasked once it is spent."""
        is_unnamed = bool(_MADE_UP.fullmatch(self.name))
        return is_unnamed and self.exists and not (self._own.own / _KEPT).exists()

    def keep(self) -> None:
        if self.exists:
            (self._own.own / _KEPT).touch()

    @property
    def target(self) -> str:
        return current_branch(self.source.top)

    def create(self) -> str:
        """Returns what to tell the user."""
        source = self.source
        if not commit_id(source.top, "HEAD"):
            raise UsageError("A worktree starts from a commit, and this repository has none yet.")
        with self.exclusively():
            if self.top.exists():
                _ = self._own
                return f"Working in the worktree {self.name}: {self.root}"
            worktrees_folder().mkdir(0o700, parents=True, exist_ok=True)
            # --force takes the place of one whose folder was deleted by hand.
            is_known = commit_id(source.top, f"refs/heads/{self.branch}")
            start = [self.branch] if is_known else ["-b", self.branch, "HEAD"]
            source.work("worktree", "add", "--quiet", "--force", str(self.top), *start)
            self.root.mkdir(parents=True, exist_ok=True)
            left_out = self._copy_included()
        lines = [
            f"Working in the worktree {self.name}: {self.root}",
            "Your uncommitted changes are not in it." * bool(self._uncommitted_in_source()),
            f"Not copied, since git would commit them: {_in_words(left_out)}" * bool(left_out),
        ]
        return "\n".join(filter(None, lines))

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        """Among all the worktrees of the project, in every process."""
        with locked(f"worktrees-{self.top.parent.name}"):
            yield

    def base(self) -> str:
        """The newest commit of the source that it has."""
        heads = filter(None, ["HEAD", commit_id(self.top, "MERGE_HEAD")])
        return self._own.work("merge-base", commit_id(self.source.top, "HEAD"), *heads)

    def snapshot(self) -> str:
        """A tree of all that it holds, committed or not. Its own index stays as it is."""
        own = self._own
        with own.scratch_index(b"") as index:
            shutil.copy2(own.own / "index", index)  # git compares its time with those of the files
            self._stage(self._unfiltered, GIT_INDEX_FILE=str(index))
            return own.work("write-tree", settings=self._unfiltered, GIT_INDEX_FILE=str(index))

    def conflicts(self, tree: str) -> list[str]:
        """The files of a snapshot that are still marked, and those in which git cannot mark one."""
        own, stages = self._own, dict[str, str]()
        for entry in own.work("ls-files", "-z", "--unmerged").split("\0")[:-1]:
            details, _, name = entry.partition("\t")
            stages[name] = stages.get(name, "") + details[-1]
        unmarked = [n for n, s in stages.items() if "23" not in s or not _is_text(self.top / n)]
        mark = f"-G^>>>>>>> {re.escape(self._target_name)}[[:space:]]*$"
        marked = own.work("diff", "--name-only", "-z", "--no-textconv", mark, self.base(), tree)
        suspects = {*stages, *marked.split("\0")[:-1]}
        return sorted({*unmarked, *(name for name in suspects if _is_marked(self.top / name))})

    def ignored(self) -> list[str]:
        """What git would not merge, apart from what tools make again and what was copied in."""
        listing = "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
        names = self._own.work(*listing).split("\0")[:-1]
        # git lists a folder that holds only ignored files, and then those files.
        return [
            name
            for name, following in zip(names, [*names[1:], ""], strict=False)
            if not (name.endswith("/") and following.startswith(name)) and not self._is_spare(name)
        ]

    def is_spent(self) -> bool:
        """Whether removing it would lose nothing."""
        own, base = self._own, self.base()
        is_same = own.work("rev-parse", f"{base}^{{tree}}") == self.snapshot()
        heads = own.work("rev-parse", "HEAD"), commit_id(self.top, f"refs/heads/{self.branch}")
        # The source may only be trying it out, on no branch.
        others = f"--exclude={self.branch}", "--branches", "--remotes", "--tags"
        is_kept = not own.work("rev-list", "-1", base, "--not", *others)
        return is_same and is_kept and set(heads) <= {base, ""} and not self.ignored()

    def commit(self, message: str) -> None:
        """All that is uncommitted. It also concludes a merge, with the target's history first."""
        own = self._own
        _check_at_rest(own)
        self._stage()
        tree = own.work("write-tree")
        if theirs := commit_id(self.top, "MERGE_HEAD"):
            parents, message = [theirs, "HEAD"], f"Merge branch '{self.branch}'"
        elif tree != own.work("rev-parse", "HEAD^{tree}"):
            parents = ["HEAD"]
        else:
            return
        signs = own.work("config", "--type=bool", "--default=false", "commit.gpgSign") == "true"
        options = [*(word for parent in parents for word in ("-p", parent)), *["-S"] * signs]
        commit = own.work("commit-tree", *options, "-m", message, tree)
        own.work("merge", "--quit")
        own.work("reset", "--quiet", "--soft", commit)

    def merge(self, message: str) -> list[str]:
        """Returns the conflicts. They arise here, so the source only ever moves forward."""
        if conflicts := self.conflicts(tree := self.snapshot()):
            return conflicts
        self._check_source_can_take(tree)
        self.commit(message)
        try:
            self._own.work(
                "merge", "--quiet", "--no-commit", "--ff", "--no-squash", self._target_name
            )
        except GitError:
            if not commit_id(self.top, "MERGE_HEAD"):
                raise
            if conflicts := self.conflicts(self.snapshot()):
                return conflicts
        self.commit(message)
        head = self._own.work("rev-parse", "HEAD")
        safely = "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"
        self.source.work("merge", "--quiet", *safely, head)
        return []

    def last_copy(self) -> str:
        """A commit of all that it holds, on no branch, which git keeps for some weeks."""
        who = {
            f"GIT_{role}_{part}": "Kenning"
            for role in ("AUTHOR", "COMMITTER")
            for part in ("NAME", "EMAIL")
        }
        tips = (commit_id(self.top, name) for name in ("HEAD", f"refs/heads/{self.branch}"))
        parents = [word for tip in dict.fromkeys(tips) if tip for word in ("-p", tip)]
        arguments = *parents, "-m", f"The discarded worktree {self.name}", self.snapshot()
        return self._own.work("commit-tree", *arguments, settings=None, **who)

    def remove(self, *, force: bool = False) -> None:
        """Without `force`, git keeps a branch that is not merged, and a folder with a repository in it."""
        if self.exists:
            has_submodules = re.search("(?m)^160000 ", self._own.work("ls-files", "--stage"))
            flags = ["--force"] if force or not has_submodules else []
            self.source.work("worktree", "remove", *flags, str(self.top))
        else:
            shutil.rmtree(self.top, ignore_errors=True)
        with suppress(GitError):
            self.source.work("branch", "-D" if force else "-d", self.branch)

    @property
    def _own(self) -> Repository:
        if not self.exists:  # the project has moved
            with suppress(GitError):
                self.source.work("worktree", "repair", str(self.top))
        if not (self.exists and (own := Repository.holding(self.top))):
            raise GitError(f"{self.top} is no worktree of this repository. Move it, or discard it.")
        return own

    @property
    def _target_name(self) -> str:
        """Empty on no branch."""
        return read_git(self.source.top, "symbolic-ref", "-q", "--short", "HEAD").strip()

    def _check_source_can_take(self, tree: str) -> None:
        _check_at_rest(self.source, "MERGE_HEAD")
        if not self._target_name:
            raise KenError("Your checkout is on no branch. Switch to the one to merge into.")
        changed = self._own.work("diff", "--name-only", "-z", "--no-renames", self.base(), tree)
        if both := sorted(self._uncommitted_in_source().intersection(changed.split("\0"))):
            raise KenError(
                f"The merge would overwrite your uncommitted changes in {_in_words(both)}. "
                "Commit or stash them first."
            )

    def _uncommitted_in_source(self) -> set[str]:
        listing = "status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules"
        entries = self.source.work(*listing, settings=self._unfiltered).split("\0")[:-1]
        return {entry[3:] for entry in entries}

    @cached_property
    def _unfiltered(self) -> dict[str, str]:
        """For what Kenning does unasked."""
        return without_own_filters(self.source.top)

    def _stage(self, settings: dict[str, str] | None = None, **variables: str) -> None:
        for which in (["--update"], ["--all", "--", ".", _NEVER_ADDED]):
            self._own.work("add", *which, settings=settings, **variables)

    def _copy_included(self) -> list[str]:
        """Files such as `.env`. Returns those left out, which git does not ignore here."""
        if not (self.source.top / INCLUDED).is_file():
            return []
        listing = "ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDED}"
        for name in self.source.work(*listing, "--", ".", _NEVER_COPIED).split("\0")[:-1]:
            copy = self.top / name
            if name[-1] != "/" and self.top in copy.resolve().parents and not os.path.lexists(copy):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(self.source.top / name, copy, follow_symlinks=False)
        seen = self._own.work("ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]
        for name in seen:
            (self.top / name).unlink()
        return seen

    def _is_spare(self, name: str) -> bool:
        path, original = self.top / name, self.source.top / name
        if path.is_dir() and can_be_rebuilt(os.fsencode(path)):
            return True
        if path.is_symlink():
            return original.is_symlink() and path.readlink() == original.readlink()
        if path.is_dir():
            return all(self._is_spare(os.path.join(name, inner)) for inner in os.listdir(path))
        is_copy = (
            path.is_file() and original.is_file() and filecmp.cmp(path, original, shallow=False)
        )
        return is_copy or name.endswith((".pyc", ".tsbuildinfo", ".coverage", ".DS_Store"))


def _check_at_rest(repository: Repository, *more: str) -> None:
    if any((repository.own / name).exists() for name in (*_UNFINISHED, *more)):
        raise KenError(
            f"git is in the middle of a rebase or the like in {repository.top}. End that first."
        )


def _in_words(names: list[str]) -> str:
    return valid_unicode(listed(names))


def _is_marked(path: Path) -> bool:
    return _is_text(path) and bool(re.search(rb"(?m)^>{7,} ", path.read_bytes()))


def _is_text(path: Path) -> bool:
    return path.is_file() and not path.is_symlink() and not is_binary(path.read_bytes())
