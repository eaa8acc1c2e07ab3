"""Lets the rest of Kenning treat every text file as UTF-8, and saves it as it was encoded."""

import codecs
from contextlib import suppress

from kenning.protocol.errors import ToolError

UTF_8 = "utf-8"
_ASCII = bytes(range(128))
_FEW_BYTES = 8  # outside ASCII: too few to tell any but the commonest encodings apart
_COMMONEST = ("windows-1252", "gb18030", "big5", "cp932", "cp949", "utf-16", "utf-32")
# With the byte order in its name, a codec keeps the mark as a character.
_BY_MARK = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: UTF_8,
}


def marked_encoding(content: bytes) -> str | None:
    return next((name for mark, name in _BY_MARK.items() if content.startswith(mark)), None)


def as_utf8(content: bytes) -> tuple[bytes, str]:
    """The text and its encoding. What would not come back byte for byte is left as it is."""
    encoding = marked_encoding(content) or _guessed(content)
    with suppress(UnicodeError, LookupError):
        if encoding != UTF_8 and (text := content.decode(encoding)).encode(encoding) == content:
            return text.encode(), encoding
    return content, UTF_8


def from_utf8(content: bytes, encoding: str) -> bytes:
    if encoding == UTF_8:
        return content
    try:
        return content.decode(errors="replace").encode(encoding)
    except UnicodeEncodeError as error:
        raise ToolError(
            f"the file is in {encoding}, which has no {error.object[error.start]!r}. "
            "Use an escape or another character."
        ) from error


def _guessed(content: bytes) -> str:
    with suppress(UnicodeDecodeError):
        content.decode()
        return UTF_8
    import chardet

    telling = b"\n".join(line for line in content.split(b"\n") if not line.isascii())
    is_short = len(telling.translate(None, _ASCII)) < _FEW_BYTES
    found = chardet.detect(telling, include_encodings=_COMMONEST if is_short else None)
    return (found["encoding"] or UTF_8).lower()
