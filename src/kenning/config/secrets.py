"""What counts as a secret: by a variable's name, by a known value, or by its shape in a text."""

import json
import re
from base64 import b64encode
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import takewhile
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec

from kenning.protocol.messages import Image
from kenning.protocol.patterns import lazy_pattern

T = TypeVar("T")

REDACTED = "[secret]"
_HIDDEN = "hidden-in-the-sandbox"
_SECRET_NAME = lazy_pattern(
    r"PASS(?:WORD|WD|PHRASE)|SECRET|TOKEN(?!IZ)|CREDENTIAL|AUTHORIZATION|COOKIE|WEBHOOK|KEYS?$"
    r"|(?<![A-Z])(?:KEY|PASS|PAT|O?AUTH)(?![A-Z])|[_-]PWD"
)
_URL_PASSWORD = lazy_pattern(r"://[^\s/:@]*:([^\s/]+)@")
_NO_SECRET = lazy_pattern(
    r"(?i)(?:/|~/|\./)[\w./-]*/[\w.-]*|true|false|\d{1,5}|"
)  # a path, a switch, a count
SHORTEST_VALUE = 6
_SHORTEST_WORD = 12  # a secret's variable may hold a plain word, such as `postgres`
_RUN = 8  # characters of a value that give it away
_NO_WORD = lazy_pattern(r"\d[A-Za-z]+\d|[A-Za-z]\d+[A-Za-z]|[a-z][A-Z]{2}|[A-Z][a-z][A-Z]")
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
)
_AFTER_A_NAME = (
    # A value that mixes letters and digits, unless it is a variable, a path or a call.
    rf"(?i:{_NAME})[\"']?(?: (?:for|of) [\w .-]{{1,30}}?)? ?(?:[:=：]|is\b|是) ?[\"'`]?(?![$<{{/~.])"
    r"(?=\S{0,100}\d)(?=\S{0,100}[A-Za-z])(?![\w.]{1,100}[(\[]|\d+-)[^\s\"'`]{7,}",
    rf"{_PASSWORD}(?:=|(?: is |: ?| = )[\"'])(?![$<{{])[^\s\"'`]{{6,}}",
    # One word that ends the sentence, and does not describe the password.
    rf"{_PASSWORD}(?: is |: )(?!{_HOW_IT_IS_KEPT}\b|[A-Z_]+\b)\w{{6,}}(?=[.!]?(?:\n|$)|[.!] )",
    # Straight after its name, a value with digits among its letters.
    rf"(?i:{_NAME}) (?![$<{{/~.])(?=\S{{0,100}}[A-Z])"
    r"(?=(?:[^\s.\d]{1,40}\d{1,9}){2}[A-Za-z]|(?=\S{0,100}\d)[A-Za-z\d/+]{32})[^\s\"'`]{8,}",
)

# For a server's settings, where a false alarm only moves a value to .env. The group is the secret.
_IN_A_SETTING = (
    _URL_PASSWORD.pattern,
    r"(?i:key|token|secret|password|passwd|pwd|credential|auth\w{0,9}|cookie|sig)"
    r"[\"']?(?:=|: ?)[\"']?(?!//)(?:(?:Bearer|Basic|token) )?+([^\s&;\"']+)",
    r"(?<![\w.+-])((?=[\w.+-]{0,80}?(?:(?=[A-Za-z]{0,15}\d)(?=\d{0,15}[A-Za-z])[A-Za-z\d]{16}"
    r"|[\da-f]{8}-[\da-f]{4}-))[\w.+-]+=*)",
)


def is_secret_name(name: str) -> bool:
    """Of a variable, a header or an option."""
    return bool(_SECRET_NAME.search(name.upper()))


def secret_in(name: str, value: str) -> str:
    """The part of a variable's value that is secret, if any."""
    if is_secret_name(name) and not _NO_SECRET.fullmatch(value):
        return value
    return password[1] if (password := _URL_PASSWORD.search(value)) else ""


def secret_values(variables: Iterable[tuple[str, str]]) -> set[str]:
    found = (secret_in(name, value) for name, value in variables)
    return {value for value in found if len(value) >= SHORTEST_VALUE}


def without_credentials(env: Mapping[str, str]) -> dict[str, str]:
    """For the sandbox. They stay set, as some tools insist."""
    hidden = {}
    for name, value in env.items():
        if secret := secret_in(name, value):
            is_whole = secret == value
            hidden[name] = _HIDDEN if is_whole else value.replace(f":{secret}@", f":{_HIDDEN}@")
    return {**env, **hidden}


def masked(text: str, known: Iterable[str]) -> str:
    """Without the known values: as they are, in JSON, in a URL or in base64, and also cut short."""
    spans = [span for value in known for form in _forms(value) for span in _found(form, text)]
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not pieces:
            pieces += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


@lru_cache(maxsize=1024)
def _forms(value: str) -> set[str]:
    if value.isdigit() or (value.isalpha() and len(value) < _SHORTEST_WORD):
        return set()
    if len(lines := value.splitlines()) > 1:  # a file is read with a number before each line
        return {form for line in lines if len(line) >= _RUN for form in _forms(line)} | {value}
    raw = value.encode(errors="replace")
    # In base64 it looks different at each of three offsets. The edges depend on its neighbours.
    encoded = (
        b64encode(b"\0" * pad + raw).decode()[(pad * 4 + 2) // 3 : (pad + len(raw)) * 4 // 3]
        for pad in range(3)
    )
    in_json = (json.dumps(value, ensure_ascii=plain)[1:-1] for plain in (False, True))
    return {value, *in_json, quote(raw, safe=""), *(one for one in encoded if len(one) >= _RUN)}


def _found(form: str, text: str) -> Iterator[tuple[int, int]]:
    """Where it is whole, and where a part of it is that looks like no word."""
    probe = min(len(form), _RUN - 3)  # every run holds one of these that starts at a multiple of 4
    for offset in range(0, len(form) - probe + 1, 4):
        at = text.find(form[offset : offset + probe])
        while at >= 0:
            start = at - _shared(form[:offset][::-1], text[max(at - offset, 0) : at][::-1])
            end = at + _shared(form[offset:], text[at : at + len(form)])
            if end - start == len(form) or (
                end - start >= _RUN and _NO_WORD.search(text, start, end)
            ):
                yield start, end
            at = text.find(form[offset : offset + probe], at + 1)


def _shared(first: str, second: str) -> int:
    """The length of the start that they have in common."""
    return sum(takewhile(bool, map(str.__eq__, first, second)))


def masked_within(value: T, known: Collection[str]) -> T:
    """The same for every free text in a Struct. Its names, tags and fixed words stay."""
    written = msgspec.json.encode(value).decode()
    clean: T = value if masked(written, known) == written else _masked_fields(value, known)
    return clean


def _masked_fields(value: Any, known: Collection[str]) -> Any:
    if isinstance(value, str):
        return masked(value, known)
    if isinstance(value, list):
        return [_masked_fields(one, known) for one in value]
    if isinstance(value, dict):
        return {key: _masked_fields(one, known) for key, one in value.items()}
    if not isinstance(value, msgspec.Struct) or isinstance(value, Image):
        return value
    free = {
        field.name: _masked_fields(getattr(value, field.name), known)
        for field in msgspec.structs.fields(value)
        if field.type is str or not isinstance(getattr(value, field.name), str)
    }
    return msgspec.structs.replace(value, **free)


def redacted(text: str, known: Collection[str]) -> str:
    """Also without whatever has the shape of a key or a password."""
    shapes = (
        _SHAPES + _AFTER_A_NAME if re.search(f"(?i){_NAME}", text) else _SHAPES
    )  # to compile less
    return re.sub("|".join(shapes), REDACTED, masked(text, known))


def has_secret(text: str, known: Collection[str]) -> bool:
    return redacted(text, known) != text


def with_secrets_replaced(setting: str, stand_in: Callable[[str], str]) -> str:
    """For an argument or a URL, whose other parts stay in view. A `${VARIABLE}` is no secret."""

    def replace(match: re.Match[str]) -> str:
        start, end = match.span(match.lastindex or 0)
        secret = setting[start:end]
        is_variable = "${" in secret or setting.rfind("${", 0, start) > setting.rfind("}", 0, start)
        hidden = secret if is_variable else stand_in(secret)
        return setting[match.start() : start] + hidden + setting[end : match.end()]

    replaced = re.sub("|".join(_IN_A_SETTING), replace, setting)
    return stand_in(setting) if has_secret(replaced, ()) and "${" not in setting else replaced


def redacted_for_display(text: str, known: Iterable[str]) -> str:
    """For a log or a setting on show, which can spare any of these, and a URL's user and query."""
    for value in known:
        text = text.replace(value, REDACTED)
    text = re.sub(r"(://[^\s?]*\?)[^\s\"]+", rf"\1{REDACTED}", text)
    return re.sub(r"(?<=://)[^/\s@]+@", f"{REDACTED}@", text)
