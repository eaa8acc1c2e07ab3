"""Splits text into the words that are indexed, searched for and compared."""

import re
import unicodedata
from hashlib import blake2b

# Chinese and Japanese have no spaces, so each character is indexed as a word.
_IDEOGRAPH = "[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff]"
_BREAK = "\u200b"
_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uac00-\ud7af"
MAX_QUERY_WORDS = 48

_STOP_WORDS = """
a about above after again all also am an and any are as at be because been before being below
between both but by can could d did do does doing don down during each for from further had has
have having he her here hers herself him himself his how i if in into is it its itself just let ll
m me might more most my myself no nor not now of off on once only or other our ours out over own
please re s same she should so some such t than that the their theirs them themselves then there
these they this those through to too under until up us ve very was we were what when where which
while who whom whose why will with would you your yours 的 了 是 在 我 你 吗 呢 吧 请 和 们 这 那 个
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())


def split_words(text: str) -> list[str]:
    """In lower case. An identifier gives its parts and their join, and Chinese gives pairs too."""
    if text.isascii():
        return [word for token in re.findall(r"\w+", text) for word in _parts(token)]
    words: list[str] = []
    for run, token in re.findall(
        f"([{_IDEOGRAPHS}]+)|([^\\W{_IDEOGRAPHS}]+)", unicodedata.normalize("NFKC", text)
    ):
        words += [*run, *map(str.__add__, run, run[1:])] if run else _parts(token)
    return words


def _parts(token: str) -> list[str]:
    if "_" not in token and (token[1:].islower() or token.isupper() or token.isdigit()):
        return [token.lower()]
    parts = (
        re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|_", " ", token).lower().split()
    )
    return [*parts, "".join(parts)] if len(parts) > 1 else parts


def query_words(text: str) -> list[str]:
    words = list(dict.fromkeys(split_words(text)))
    telling = [word for word in words if word not in STOP_WORDS] or words
    half = MAX_QUERY_WORDS // 2  # a long message says what it wants at its start or its end
    return telling if len(telling) <= MAX_QUERY_WORDS else telling[:half] + telling[-half:]


def term(word: str) -> str:
    """One of `split_words` as an FTS5 query. It holds no quotation mark."""
    return f'"{word}"'


def stem(word: str) -> str:
    """Rough, but the same for a word's common endings."""
    if len(word) <= 2 or not word.isalpha():
        return word
    root = re.sub(r"(?<=..)(?:ies|ied|ing|ed|es|e|y|(?<!s)s)$", "", word)
    return re.sub(r"(?<=..)(.)\1$", r"\1", root)


def topic_words(text: str) -> set[str]:
    return {stem(word) for word in split_words(text) if word not in STOP_WORDS}


def normalised(text: str) -> str:
    """Equal for texts that differ only in case, spacing, quotation marks or a closing stop."""
    folded = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    return " ".join(re.sub('["“”`]', "", folded).split()).rstrip(".!。")


def short_hash(text: str, size: int = 8) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=size).hexdigest()


def segmented(text: str) -> str:
    return text if text.isascii() else re.sub(_IDEOGRAPH, rf"{_BREAK}\g<0>{_BREAK}", text)


def unsegmented(text: str) -> str:
    return text.replace(_BREAK, "")


def phrase(text: str) -> str:
    """A query for this text, in which nothing is read as FTS5 syntax."""
    return '"' + segmented(text).replace('"', '""').replace("\0", " ") + '"'
