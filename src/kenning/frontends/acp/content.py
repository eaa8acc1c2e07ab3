"""Text and diffs as an editor takes them. Editors render text as Markdown."""

import re
from collections.abc import Sequence
from pathlib import Path

from acp import schema

from kenning.protocol.messages import FileDiff
from kenning.protocol.words import fenced

Content = (
    schema.ContentToolCallContent
    | schema.FileEditToolCallContent
    | schema.TerminalToolCallContent
    | schema.ToolCallContentSession
)


def block(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=text)


def quoted(text: str) -> str:
    """Kenning's own words, set apart from the model's."""
    escaped = re.sub(r"[\\*_<\[]", r"\\\g<0>", text)
    return text and "\n\n" + "".join(f"> {line}\n" for line in escaped.split("\n")) + "\n"


def text_content(text: str) -> list[Content]:
    return [schema.ContentToolCallContent(content=block(fenced(text)))] if text.strip() else []


def diff_content(root: Path, diffs: Sequence[FileDiff]) -> list[Content]:
    """One for each hunk, since a diff does not hold the whole file."""
    content: list[Content] = []
    for diff in diffs:
        is_new = diff.diff.startswith("--- /dev/null\n")
        content += [
            schema.FileEditToolCallContent(
                path=str(root / diff.path), old_text=None if is_new else old, new_text=new
            )
            for old, new in hunks(diff.diff)
        ]
        last = diff.diff.rstrip("\n").rpartition("\n")[2]
        if last[:1] not in " +-":  # says why there is no diff, or no more of it
            content += text_content(f"{diff.path}: {last}")
    return content


def hunks(diff: str) -> list[tuple[str, str]]:
    """The text before and after each hunk of a unified diff."""

    def side(body: str, signs: str) -> str:
        return "".join(f"{line[1:]}\n" for line in body.split("\n") if line and line[0] in signs)

    return [(side(body, " -"), side(body, " +")) for body in re.split(r"(?m)^@@.*\n", diff)[1:]]
