"""Spots the sentences in which a user corrects the assistant, or says how things are to be done."""

import re

MAX_SCANNED_CHARACTERS = 8000
MAX_SENTENCE_CHARACTERS = 600

_CLAUSE = r"(?:^|[,;:—–-] ?|\b(?:and|but|so|please|just|also|then) )"
_THIS = r"(?:this|that|these|those|it|them|the other)"
_WORK = (
    r"(?:one|task|change|pr|commit|run|fix|step|patch|session|turn|test|file|function|case|demo)"
)

# Says outright that it holds from now on, whatever else the sentence has in it.
_FOR_GOOD = re.compile(
    r"from (?:now|here) on|going forward|moving forward|henceforth|for (?:the )?future|next time"
    r"|(?:^|, )in (?:the )?future|in future|as a (?:general )?rule|for the record"
    rf"|{_CLAUSE}(?:remember(?: that| to|:|,| i\b| we\b| my | our | the | this:)|(?:keep|bear) in mind)"
    r"|(?:rule|convention|policy|preference|reminder):|how many times|i(?:'ve| have)? (?:already )?told you"
    r"|以后|今后|从现在|记住|下次|今後|これからは|ab jetzt|in zukunft|désormais|a partir de ahora"
)
_FOR_NOW = re.compile(
    r"\b(?:yet|for now|right now|just now|this time|this once|today|tonight|temporarily|never ?mind"
    rf"|(?:for|at) the moment|for (?:this|that) {_WORK}|in this (?:one|case|pr|commit|step|patch|change)"
    r"|until (?:i|we|you)|while (?:i|we)(?:'m|'re)? |for the time being|just this)\b"
    r"|\b(?:says|claims|wrote|suggests|recommends)\b"  # somebody else's words
    r"|暂时|这次|先别|先不|现在先"
)
_STANDING = re.compile(
    rf"(?:{_CLAUSE}|\b(?:we|you(?: should| must| need to)?|i want you to) )"
    r"(?:always|never)\b(?! (?:seen|heard|thought|knew|got|had|said|told|ran|did|\w+[^e]ed|fails|works)\b)"
    r"|\b(?:don't|do not) ever\b|\bever again\b|under no circumstances"
    rf"|\b(?:i|we)(?: \w+ly| always| much)? (?:prefer|dislike|hate|can't stand|don't like)\b"
    rf"(?! {_THIS}\b| the \w+ (?:one|option|version)\b)"
    rf"|{_CLAUSE}prefer\b|\bi always (?!get|got|see|forget|have to|end up|hit)|\bmy preference\b"
    r"|永远|一律|始终|总是用|不要再|别再|禁止|绝不|我(?:更)?(?:喜欢|偏好|习惯)"
    r"|\b(?:niemals|verwende immer|jamais|toujours|nunca|siempre)\b|必ず|常に"
)
_SUGGESTIVE = re.compile(
    r"\bwe(?: only| all| \w+ly| don't| do not| no longer)? (?:use|write|keep|put|name|follow|run|deploy"
    r"|allow|support|commit|squash|store|call|indent|pin|target|require|avoid|do)\b(?! (?:it|this|that)\b)"
    r"|\bwe(?:'re| are) (?:on|using)\b|\bwe(?:'ve| have)? (?:moved|switched|migrated) (?:from|to|off)\b"
    r"|\b(?:this|our|the) (?:project|repo|repository|team|codebase|company) (?:uses|requires|follows|targets|is on)"
    r"|\bin (?:this|our) (?:project|repo|repository|team|codebase)\b"
    r"|\bour (?:\w+ )?(?:convention|style|policy|standard|rule)"
    r"|(?:^|[,:] )(?!make |let|have )(?:\w+ ){0,2}\w+s (?:here |now )?"
    r"(?:use|(?:go|live|belong) (?:in|under)|must|should (?:be|have|go|use|not|start))\b"
    r"|^(?:all|every|any) [\w -]{1,40} (?:must|should|needs?|has to|have to|go|goes|gets?)\b"
    r"|\b(?:whenever|every time|any ?time|each time) (?:you|we)\b|\bby default\b.{0,20}\buse\b"
    rf"|{_CLAUSE}use (?!{_THIS}\b)[^.]{{1,60}}(?:\bnot\b|instead of|rather than|everywhere)"
    rf"|{_CLAUSE}(?:stop|quit|avoid) \w+ing\b(?! {_THIS}\b)|\byou keep \w+ing\b|\b(?:must|should) (?:always|never)\b"
    r"|\b(?:don't|do not) .{1,60} any ?more\b|\bi'd rather you\b|\bin general\b|^call me\b|^correction:"
    r"|^(?:no|nope|(?:that's )?wrong|actually)[,.!] .{8,}, not \w"
    rf"|{_CLAUSE}(?:don't|do not) (?:use|add|write|put|touch|edit|modify|mock|include|commit|leave|create)"
    rf" (?!{_THIS}\b|anything\b)|^(?:no|nope|wrong|actually)[,.!] (?:use|we|our)\b"
    rf"|\bi (?:like|want) (?:my|all|every)\b|\boff[- ]limits\b|\bis (?:banned|forbidden)\b"
    r"|我们(?:项目)?(?:都|只|不)?(?:使)?用|不要(?:使)?用|别用|必须|统一"
)


def sentences(typed: str) -> list[str]:
    """Without what was pasted as code or as a quotation, which is not the user speaking."""
    half = MAX_SCANNED_CHARACTERS // 2
    prose = re.sub(r"```.*?(?:```|\Z)|^[ \t]*>[^\n]*", "\n", typed, flags=re.DOTALL | re.MULTILINE)
    if len(prose) > MAX_SCANNED_CHARACTERS:  # whole lines from each end
        prose = prose[:half].rpartition("\n")[0] + "\n" + prose[-half:].partition("\n")[2]
    parts = re.split(r"(?<!e\.g\.)(?<!i\.e\.)(?<=[.!?])\s+|(?<=[。！？])|\n+", prose)
    return [part.strip() for part in parts if 0 < len(part.strip()) <= MAX_SENTENCE_CHARACTERS]


def lasting_sentences(typed: str) -> list[str]:
    return [sentence for sentence in sentences(typed) if is_lasting(sentence)]


def is_lasting(sentence: str) -> bool:
    return is_explicit(sentence) or (
        not is_passing(sentence) and bool(_SUGGESTIVE.search(_plain(sentence)))
    )


def is_explicit(sentence: str) -> bool:
    """Whether it is a standing wish beyond doubt, so that no model need judge it."""
    plain = _plain(sentence)
    return not is_passing(sentence) and bool(_FOR_GOOD.search(plain) or _STANDING.search(plain))


def is_passing(sentence: str) -> bool:
    """A question, hearsay, or a remark that is only for the moment."""
    plain = _plain(sentence)
    if _FOR_GOOD.search(plain):
        return plain.endswith(("?", "？")) and bool(
            re.match(r"(?:do|did|what|why|will|is)\b", plain)
        )
    is_request = re.match(r"(?:can|could|would) you\b", plain)
    return bool(_FOR_NOW.search(plain)) or (plain.endswith(("?", "？")) and not is_request)


def _plain(sentence: str) -> str:
    spoken = re.sub(r"`[^`]*`", "code", sentence.lower().replace("’", "'"))
    return re.sub(r"\bdont\b", "don't", spoken).lstrip("-*• ")
