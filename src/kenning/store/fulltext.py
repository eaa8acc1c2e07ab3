"""Prepares text and queries for FTS5."""

import re

# Chinese and Japanese have no spaces, so each character is indexed as a word.
_IDEOGRAPH = "[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff]"
_BREAK = "\u200b"


def segmented(text: str) -> str:
    return text if text.isascii() else re.sub(_IDEOGRAPH, rf"{_BREAK}\g<0>{_BREAK}", text)


def unsegmented(text: str) -> str:
    return text.replace(_BREAK, "")


def phrase(text: str) -> str:
    """A query for this text, in which nothing is read as FTS5 syntax."""
    return '"' + segmented(text).replace('"', '""').replace("\0", " ") + '"'
