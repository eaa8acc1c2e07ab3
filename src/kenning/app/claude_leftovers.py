"""What the user has for Claude Code that Kenning does not act on."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from kenning.config.commands import embeds_shell
from kenning.config.files import is_file_within, read_markdown
from kenning.config.levels import Level
from kenning.protocol.errors import UsageError
from kenning.protocol.words import listed

_READ_FIELDS = {
    "commands/**/*.md": {"description", "argument-hint", "arguments", "name"},
    "skills/*/SKILL.md": {"name", "description", "arguments", "disable-model-invocation"}
    | {"argument-hint", "license", "metadata", "version", "compatibility"},
    "agents/**/*.md": {"name", "description", "tools", "disallowedTools", "model", "color"},
}
_FOLDERS = ("plugins", "output-styles", "agent-memory")


def leftovers(levels: list[Level]) -> Iterator[tuple[Path, str]]:
    for level in levels:
        for path, settings in level.claude_settings.items():
            if settings.left_over:
                yield path, listed(list(dict.fromkeys(settings.left_over)), 30)
        if folder := level.claude_folder:
            yield from (
                (folder / name, "all of it") for name in _FOLDERS if any(folder.glob(f"{name}/*"))
            )
            for pattern, read in _READ_FIELDS.items():
                for path in sorted(folder.glob(pattern)):
                    if is_file_within(path, level.boundary) and (unused := _unused(path, read)):
                        yield path, listed(unused)


def _unused(path: Path, read: set[str]) -> list[str]:
    with suppress(UsageError):  # reported where it is read
        fields, body = read_markdown(path)
        keys = (key for key, value in fields.items() if (key, value) != ("permissionMode", "plan"))
        shell = ["its !`commands`, which are not run"] if embeds_shell(body) else []
        return [*(str(key) for key in keys if key not in read), *shell]
    return []
