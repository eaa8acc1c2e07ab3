"""Where a session may work, and the paths there that stay protected."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from kenning.config.levels import FOLDER, user_folder
from kenning.config.settings import Settings
from kenning.config.unkept import WATCHED
from kenning.protocol.patterns import lazy_pattern
from kenning.store.folders import cache_folder, data_folder

# In the home folder.
CREDENTIAL_STORES = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".oci", ".password-store", ".pki"),
    *(".netrc", ".git-credentials", ".pgpass", ".my.cnf", ".pypirc", ".npmrc", ".vault-token"),
    *(".config/gh", ".config/glab-cli", ".config/gcloud", ".config/op", ".config/rclone"),
    *(".config/git/credentials", ".config/sops", ".config/containers/auth.json", ".config/hub"),
    *(".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".terraform.d"),
    *(".m2/settings.xml", ".gradle/gradle.properties", ".cache/huggingface/token"),
    *(".cache/huggingface/stored_tokens", ".local/share/keyrings", "Library/Keychains"),
    *(".claude/.credentials.json", ".claude/settings.json", ".claude.json", ".codex/auth.json"),
    *(".gemini/oauth_creds.json", ".pi/agent/auth.json", ".local/share/opencode/auth.json"),
    *(".mozilla", ".config/google-chrome", ".config/chromium", "Library/Cookies"),
    *(".bash_history", ".zsh_history", ".local/share/fish/fish_history"),
)
_SNIFFED_BYTES = 65536
PROTECTED = (".git", *WATCHED)  # at the top of the workspace
PROTECTED_AT_ANY_DEPTH = (".git", FOLDER)


def resolved(paths: Iterable[Path]) -> list[Path]:
    return [Path(os.path.realpath(path)) for path in paths]


def inside(path: Path | str, folders: Iterable[Path]) -> Path | None:
    """The first of the folders that is the path or holds it."""
    text = f"{path}/"
    return next((one for one in folders if text.startswith(f"{str(one).rstrip('/')}/")), None)


def _prefixes(paths: Iterable[Path]) -> tuple[str, ...]:
    """Without case: on a Mac, ~/.SSH is ~/.ssh."""
    return tuple(f"{path}/".casefold() for path in paths)


class Places:
    def __init__(
        self,
        root: Path,
        added: Sequence[Path],
        outputs: Sequence[Path],
        settings: Settings,
        scratch: Path | None = None,
    ) -> None:
        self.root = root
        self.folders = [root, *added]
        self.outputs = outputs  # where long tool output is kept; always readable
        self.settings = settings
        self.scratch = scratch  # the sandbox's /tmp, in a mode that uses it

    @cached_property
    def home(self) -> Path:
        return Path.home().resolve()

    @property
    def writable(self) -> list[Path]:
        """In the sandbox."""
        levels = self.settings.levels
        added = [
            level.path(written) for level in levels for written in level.config.sandbox.writable
        ]
        # One that lies in the workspace adds nothing, and a command could turn it into a link.
        outside = [path for path in added if not inside(os.path.normpath(path), self.folders)]
        return [*self.folders, *resolved(outside)]

    @cached_property
    def private(self) -> list[Path]:
        """Kenning's own data."""
        *folders, database = resolved([data_folder(), cache_folder(), self.settings.db_path])
        return [*folders, *(Path(f"{database}{end}") for end in ("", "-wal", "-shm"))]

    @cached_property
    def credentials(self) -> list[Path]:
        stores = [f"{self.home}/{name}" for name in CREDENTIAL_STORES]
        own = [user_folder() / name for name in (".env", "config.json", "mcp.json")]
        for level in self.settings.levels[1:]:
            if level.base != self.root:  # the user's own checkout, seen from a worktree
                own += [level.folder / ".env", *filter(is_secret_file, level.base.glob(".*"))]
        present = [Path(store) for store in stores if os.path.lexists(store)]
        found = resolved([*present, *own, *user_folder().glob("agents/*/mcp.json")])
        return [path for path in found if not self.root.is_relative_to(path)]

    @cached_property
    def configuration(self) -> list[Path]:
        """What configures Kenning or git, wherever its links lead."""
        names = [folder / name for folder in self.folders for name in PROTECTED]
        levels = self.settings.levels
        prompts = [one.path(one.config.prompt_path) for one in levels if one.config.prompt_path]
        own = self.root / FOLDER
        files = [own / name for name in os.listdir(own)] if os.path.isdir(own) else []
        links = [path for path in [*names, *files] if os.path.islink(path)]
        return [*names, *resolved([*links, user_folder(), *prompts]), *self.git_code]

    @cached_property
    def git_code(self) -> list[Path]:
        """Where the workspace's git finds programs to run."""
        from kenning.workspace.repository import Repository

        repositories = filter(None, map(Repository.holding, self.folders))
        return [path for repository in repositories for path in repository.code_paths()]

    @cached_property
    def linked_secrets(self) -> list[Path]:
        links = self.root / ".env", self.root / FOLDER / ".env"
        return resolved(path for path in links if os.path.islink(path) and os.path.isfile(path))

    @cached_property
    def _secret_prefixes(self) -> tuple[str, ...]:
        return _prefixes([*self.credentials, *self.private, *self.linked_secrets])

    def is_scratch(self, path: Path) -> bool:
        is_there = self.scratch is not None and self.scratch in path.parents
        return is_there and not inside(path, self.folders)

    def is_secret(self, path: Path) -> bool:
        if f"{path}/".casefold().startswith(self._secret_prefixes):
            return not inside(path, self.outputs)
        return is_secret_file(path)

    def protector(self, path: Path) -> str | None:
        """The name of the protected file or folder that a write to this path would change."""
        # Compared without case, which some file systems ignore.
        folder = inside(path, self.folders)
        parts = path.relative_to(folder).parts if folder else ()
        for depth, part in enumerate(parts):
            if part.lower() in (PROTECTED_AT_ANY_DEPTH if depth else PROTECTED):
                return part
        guarded, text = (
            [*self.configuration, *self.private, *self.credentials],
            f"{path}/".casefold(),
        )
        return next((one.name for one in guarded if text.startswith(_prefixes([one]))), None)


_SECRET = lazy_pattern(
    r"\.env([._-].*|rc)?|.*\.env|\.dev\.vars|id_(rsa|dsa|ecdsa|ed25519)([_-][\w-]*)?"
    r"|[._]netrc|\.git-credentials|\.pgpass|\.pypirc|\.htpasswd|\.vault-token|master\.key"
    r"|\.?credentials\.(json|toml|ya?ml)|.*\.(p12|pfx|p8|ppk|jks|keystore|kdbx)",
    re.IGNORECASE | re.DOTALL,
)
_TEMPLATE = lazy_pattern(r"(^|[._-])(example|sample|template|dist|defaults|schema)s?($|\.)", re.I)
# Secret or not by what is in them: a .pem may be a certificate, and an .npmrc only settings.
_SUSPECT = lazy_pattern(
    r".*\.(pem|key|asc)|.*[_-](key|rsa|ed25519)|\.npmrc|\.yarnrc\.yml|credentials"
    r"|.*(service.?account|adminsdk|key).*\.json",
    re.IGNORECASE | re.DOTALL,
)
_SECRET_CONTENT = lazy_pattern(
    rb"PRIVATE KEY( BLOCK)?-----|aws_secret_access_key"
    rb"|(_auth|_authToken|_password|npmAuthToken) *[=:] *[\"']?\w"
)


def may_be_secret(name: str) -> bool:
    return bool(_SECRET.fullmatch(name) or _SUSPECT.fullmatch(name))


def is_secret_file(path: Path) -> bool:
    """By name, or by name and content. It need not exist: git may hold a copy."""
    name = path.name
    if _SECRET.fullmatch(name):
        return not _TEMPLATE.search(name) and not os.path.isdir(path)
    if not _SUSPECT.fullmatch(name):
        return False
    if not os.path.isfile(path):
        return name.endswith((".pem", ".key")) and not os.path.exists(path)
    try:
        with path.open("rb") as file:
            return bool(_SECRET_CONTENT.search(file.read(_SNIFFED_BYTES)))
    except OSError:
        return True
