"""What a refusal, or a count of tokens, gives away about a model's real window."""

import re

from kenning.models.request import Request
from kenning.protocol.messages import estimate_tokens

MIN_WINDOW = 512
_NAMED = re.compile(
    r"(?i)(?:tokens > |\d \+ \d+ > |maximum (?:context|prompt|model) length (?:is|of) "
    r"|context (?:size|length|window)(?: is| of only| of)? \(?|n_ctx: |token limit: "
    r"|tokens allowed \(|should be \[1, )(\d[\d,]*)|(\d+) maximum context length"
)


def window_named_in(refusal: str) -> int | None:
    found = (int((match[1] or match[2]).replace(",", "")) for match in _NAMED.finditer(refusal))
    return next((window for window in found if window >= MIN_WINDOW), None)


def is_usual_window(tokens: int) -> bool:
    return any(abs(tokens - 2**power) <= 8 for power in range(11, 18))


def is_far_short(request: Request, sent_bytes: int, counted: int) -> bool:
    """Whether the server counted far fewer tokens than were sent, as when it drops some."""
    if counted < 1000 or sent_bytes < counted * 7:  # the usual case, kept cheap
        return False
    texts = [request.system]
    for message in request.messages:
        texts += [message.text, *(result.text for result in message.results)]
    # Runs of one character are few tokens, however long.
    return estimate_tokens(re.sub(r"(\W)\1{3,}", r"\1", "".join(texts))) > 2 * counted
