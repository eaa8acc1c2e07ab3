"""A quote counts only where it is typed text, and brings its whole sentences."""

import pytest

from kenning.features.memory.quotes import Said, quoted


@pytest.mark.parametrize(
    ("typed", "quote", "words"),
    [
        ("Fix it. Verwende niemals npm. Danke!", "npm", "Verwende niemals npm."),
        ("请修好。不要用 npm。", "用 npm", "不要用 npm。"),
        ("please never\nuse npm here", "use npm here", "please never\nuse npm here"),
        ("Never use these:\n- yarn\n- npm\nThanks", "npm", "Never use these:\n- npm"),
        ("Kein Linter, z.B. ruff nicht.", "ruff", "Kein Linter, z.B. ruff nicht."),
        (
            "We don’t use `print`. Log it. OK?",
            "we don't use print. log it",
            "We don’t use `print`.\nLog it.",
        ),
        ("No tabs. Fix a.py. Two spaces.", "No tabs… Two spaces", "No tabs.\nTwo spaces."),
        ("No tabs. Fix a.py. Two spaces.", "No tabs. Two spaces.", "No tabs.\nTwo spaces."),
        ("Use pnpm", "Use npm always", None),
        ("Look:\n```\nalways use npm\n```", "always use npm", None),
        ("> always use npm\n\nwho wrote this?", "always use npm", None),
        ("Use pnpm", "", None),
    ],
)
def test_what_a_quote_stands_for(typed, quote, words):
    found = quoted(quote, [Said("s", 1, typed, 0)])
    assert (found and found.words) == words
