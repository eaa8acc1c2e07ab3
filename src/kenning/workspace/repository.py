"""Works on a repository's own data, in a way that starts none of the programs that it names."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

from kenning.protocol.errors import KenError
from kenning.protocol.words import shorten
from kenning.store.folders import cache_folder
from kenning.workspace.git import common_folder, git_folder, reading_environment, with_git_settings
from kenning.workspace.paths import git_root
from kenning.workspace.programs import search_path

TIMEOUT_SECONDS = 300


class GitError(KenError):
    pass


class Setting(NamedTuple):
    file: Path
    key: str
    value: str


class Repository(NamedTuple):
    top: Path
    own: Path  # its git folder
    common: Path  # the same, except in a linked worktree

    @classmethod
    def holding(cls, folder: Path) -> Self | None:
        with suppress(OSError, ValueError):
            if top := git_root(folder):
                own = git_folder(top).resolve(strict=True)
                return cls(top, own, common_folder(own).resolve(strict=True))
        return None

    def run(self, *arguments: str, given: bytes = b"", **variables: str) -> bytes:
        """With an empty work tree, since looking at a file would start its filter."""
        return run_git(*arguments, given=given, folder=None, GIT_DIR=str(self.own), **variables)

    def work(
        self, *arguments: str, settings: Mapping[str, str] | None = None, **variables: str
    ) -> str:
        """With the real work tree, whose filters run. Hooks do not."""
        places = with_git_settings(reading_environment(_environment()), settings or {})
        places |= {"GIT_DIR": str(self.own), "GIT_WORK_TREE": str(self.top), "PATH": search_path()}
        return os.fsdecode(
            run_git(*arguments, given=b"", folder=self.top, **places | variables)
        ).removesuffix("\n")

    def lines(self, *arguments: str, given: Sequence[str] = ()) -> list[str]:
        output = self.run(*arguments, given=os.fsencode("".join(f"{line}\n" for line in given)))
        return os.fsdecode(output).split("\n")[:-1]

    def settings(self) -> list[Setting]:
        """The user's too, lowest first."""
        try:
            return _settings(self, (self.common / "config").stat().st_ctime_ns)
        except (OSError, GitError):
            return []

    def setting(self, key: str) -> str:
        return next((one.value for one in reversed(self.settings()) if one.key == key), "")

    def code_paths(self) -> list[Path]:
        """Where git finds what to run: its own folders, hooks, and the files that it includes."""
        folder = self.top / os.path.expanduser(
            self.setting("core.hookspath") or self.common / "hooks"
        )
        hooks = [hook for hook in folder.glob("*") if hook.is_symlink()]
        included = [
            one.file.parent / os.path.expanduser(one.value)
            for one in self.settings()
            if one.key.startswith(("include.", "includeif.")) and one.value
        ]
        if folder.name == "_":  # husky's own, which calls the user's hooks beside it
            folder = folder.parent
        found = [self.own, self.common, self.common / "config", folder, *hooks, *included]
        real = (Path(os.path.realpath(path)) for path in found)
        return [path for path in real if not self.top.is_relative_to(path)]

    @contextmanager
    def scratch_index(self, content: bytes) -> Iterator[Path]:
        """For GIT_INDEX_FILE. Without content, git takes it for an empty index."""
        with tempfile.TemporaryDirectory(dir=cache_folder("git")) as folder:
            index = Path(folder, "index")
            if content:
                index.write_bytes(content)
            yield index

    def index_entries(self, index: bytes | None, *options: str) -> bytes:
        with self.scratch_index(index or b"") as file:
            return self.run("ls-files", *options, GIT_INDEX_FILE=str(file))

    def with_unchanged(self, index: bytes, paths: Sequence[bytes], *, marked: bool) -> bytes:
        """An index in which git takes these files to be unchanged without looking, or no longer."""
        with self.scratch_index(index) as file:
            flag = "--skip-worktree" if marked else "--no-skip-worktree"
            arguments = "update-index", "--no-split-index", flag, "-z", "--stdin"
            self.run(*arguments, given=b"".join(p + b"\0" for p in paths), GIT_INDEX_FILE=str(file))
            return file.read_bytes()

    def tracked_among(self, paths: Sequence[Path]) -> list[bytes]:
        """The files there that git would look at."""
        names = [str(path.relative_to(self.top)) for path in paths if self.top in path.parents]
        arguments = "--literal-pathspecs", "ls-files", "-tz", "--", *names
        entries = self.run(*arguments).split(b"\0") if names else []
        return [entry[2:] for entry in entries if entry.startswith(b"H")]


def run_git(
    *arguments: str, given: bytes = b"", folder: Path | None = None, **variables: str
) -> bytes:
    """Raises GitError if it fails."""
    empty = cache_folder("git", "empty")
    env = reading_environment(_environment()) | {"PATH": search_path(), "GIT_WORK_TREE": str(empty)}
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder or empty,
            env=env | {"GIT_DIR": os.devnull} | variables,
            input=given,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            start_new_session=True,  # out of reach of Ctrl-C
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitError(f"git {arguments[0]} could not run: {error}") from error
    if done.returncode:
        complaint = shorten(done.stderr.decode(errors="replace"), 600)
        raise GitError(f"git {arguments[0]} failed: {complaint}")
    return done.stdout


def _environment() -> dict[str, str]:
    kept = ("GIT_CONFIG_", "GIT_COMMITTER_", "GIT_AUTHOR_")
    return {k: v for k, v in os.environ.items() if k.startswith(kept) or not k.startswith("GIT_")}


def parse_settings(content: bytes) -> list[tuple[str, str]]:
    """Of one file, without what it includes."""
    listed = run_git("config", "--file", "-", "--no-includes", "--list", "-z", given=content)
    pairs = (entry.partition("\n") for entry in os.fsdecode(listed).split("\0")[:-1])
    return [(key, value if has_value else "true") for key, has_value, value in pairs]


@lru_cache(maxsize=32)
def _settings(repository: Repository, _stamp: int) -> list[Setting]:
    fields = os.fsdecode(repository.run("config", "--list", "--show-origin", "-z")).split("\0")
    return [
        Setting(Path(origin.removeprefix("file:")), key, value if has_value else "true")
        for origin, entry in zip(fields[::2], fields[1::2], strict=False)
        if origin.startswith("file:")
        for key, has_value, value in [entry.partition("\n")]
    ]
