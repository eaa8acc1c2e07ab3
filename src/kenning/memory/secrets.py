"""Finds keys and passwords in text, so that none is stored."""

import re
from collections.abc import Collection
from functools import cache

REDACTED = "[secret]"
_NAME = r"(?:pass(?:word|wd|phrase)|secret|token|api[_ -]?key|access[_ -]?key|密码|密钥)"
_SHAPES = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*",
    r"\b(?:sk|rk|xai|gsk)[-_](?=[\w-]{0,200}\d)[\w-]{16,}",
    r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|hf_|npm_|pypi-)(?=[\w-]{0,200}[\dA-Z])[\w-]{20,}",
    r"\b(?:AKIA|ASIA)[A-Z\d]{16}\b",
    r"\bAIza[\w-]{30,}",
    r"\beyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]*",
    r"(?<=://)[^\s/:@]{0,100}:(?![$<{*]|pass(?:word)?@)[^\s/@]{3,200}(?=@)",
    r"(?<=Bearer )(?=[\w.~+/-]{0,200}\d)[\w.~+/=-]{16,}",
    # A named value that mixes letters and digits, unless it is a variable, a path or a call.
    rf"(?i:{_NAME})[\"']?(?: (?:for|of) [\w .-]{{1,30}}?)? ?(?:[:=：]|is\b|是) ?[\"'`]?(?![$<{{/~.])"
    r"(?=\S{0,100}\d)(?=\S{0,100}[A-Za-z])(?![\w.]{1,100}[(\[]|\d+-)[^\s\"'`]{7,}",
    r"(?i:pass(?:word|wd|phrase))(?:=|(?: is |: ?| = )[\"'])(?![$<{])[^\s\"'`]{6,}",
)


@cache
def _pattern() -> re.Pattern[str]:
    return re.compile("|".join(_SHAPES))


def redacted(text: str, known: Collection[str]) -> str:
    for value in known:
        # A variable with a secret's name may hold a plain word, such as `postgres`.
        if value in text and (len(value) >= 12 or not value.isalpha()):
            text = text.replace(value, REDACTED)
    return _pattern().sub(REDACTED, text)


def has_secret(text: str, known: Collection[str]) -> bool:
    return redacted(text, known) != text
