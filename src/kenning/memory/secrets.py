"""Finds keys and passwords in text, so that none is stored."""

import re
from collections.abc import Collection
from functools import cache

REDACTED = "[secret]"
_NAME = (
    r"(?:pass(?:word|wd|phrase)|secret|token|api[_ -]?key|(?:access|deploy|private|license)[_ -]?key"
    r"|(?-i:_KEY|_PASS|_PWD)|密码|密钥)"
)
_PASSWORD = r"(?i:pass(?:word|wd|phrase))"
_HOW_IT_IS_KEPT = (
    r"(?:\w+(?:ed|ly|ing)|required|optional|secret|unknown|different|invalid|incorrect|wrong|empty"
    r"|blank|missing|unset|elsewhere|mandatory|sensitive|private|string|hidden|random|written)"
)
_SHAPES = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*",
    r"\b(?:sk|rk|xai|gsk)[-_](?=[\w-]{0,200}\d)[\w-]{16,}",
    r"\b(?:[sr]k_(?:live|test)_|sk-(?:ant-|proj-)?|gh[pousr]_|whsec_)[A-Za-z\d]{20,}",
    r"\bSG\.[\w-]{16,100}\.[\w-]{16,}",
    r"(?<=hooks\.slack\.com/services/)[\w/]{20,}",
    r"(?<=Authorization: Basic )[\w+/=]{12,}",
    r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|hf_|npm_|pypi-)(?=[\w-]{0,200}[\dA-Z])[\w-]{20,}",
    r"\b(?:AKIA|ASIA)[A-Z\d]{16}\b",
    r"\bAIza[\w-]{30,}",
    r"\beyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]*",
    r"(?<=://)[^\s/:@]{0,100}:(?![$<{*]|pass(?:word)?@)[^\s/@]{3,200}(?=@)",
    r"(?<=Bearer )(?=[\w.~+/-]{0,200}\d)[\w.~+/=-]{16,}",
    # A named value that mixes letters and digits, unless it is a variable, a path or a call.
    rf"(?i:{_NAME})[\"']?(?: (?:for|of) [\w .-]{{1,30}}?)? ?(?:[:=：]|is\b|是) ?[\"'`]?(?![$<{{/~.])"
    r"(?=\S{0,100}\d)(?=\S{0,100}[A-Za-z])(?![\w.]{1,100}[(\[]|\d+-)[^\s\"'`]{7,}",
    rf"{_PASSWORD}(?:=|(?: is |: ?| = )[\"'])(?![$<{{])[^\s\"'`]{{6,}}",
    # One word that ends the sentence, and does not describe the password.
    rf"{_PASSWORD}(?: is |: )(?!{_HOW_IT_IS_KEPT}\b|[A-Z_]+\b)\w{{6,}}(?=[.!]?(?:\n|$)|[.!] )",
    # Straight after its name, a value with digits among its letters.
    rf"(?i:{_NAME}) (?![$<{{/~.])(?=\S{{0,100}}[A-Z])"
    r"(?=(?:[^\s.\d]{1,40}\d{1,9}){2}[A-Za-z]|(?=\S{0,100}\d)[A-Za-z\d/+]{32})[^\s\"'`]{8,}",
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
