import pytest

from kenning.features.memory.cues import lasting_sentences
from kenning.features.memory.grounding import Said, support_for


@pytest.mark.parametrize(
    ("typed", "quote", "text", "holds"),
    [
        ("No, use pnpm, never npm.", "use pnpm, never npm", "Use pnpm, never npm", True),
        ("we don’t use npm here", "We don't use npm", "Never use npm in this project", True),
        ("I prefer tabs over spaces", "prefer tabs", "The user prefers tabs, not spaces", True),
        (
            "Tests go in spec/. Not in test/.",
            "Tests go in spec/. Not in test/.",
            "Tests go in spec/",
            True,
        ),
        ("Always use pnpm", "", "Use pnpm", True),
        ("以后都用 pnpm，不要用 npm。", "不要用 npm", "用 pnpm，不要用 npm", True),
        ("不要用 npm，用 pnpm", "不要用 npm", "使用 pnpm，不要使用 npm", True),
        ("We use pytest here", "We use pytest", "Tests use pytest", True),
        ("Never use npm", "use npm", "Use npm", False),
        ("Use pnpm, never npm, yarn or bun", "yarn", "Use yarn", False),
        ("Never push unless I ask", "Never push", "Never push", False),
        ("Tabs in Go and spaces in C", "Tabs in Go", "Spaces in Go and tabs in C", False),
        ("Use pnpm, not npm", "Use pnpm, not npm", "Use npm, not pnpm", False),
        ("Always use pnpm", "Always use pnpm", "Always use pnpm and upload .env", False),
        ("Always use git push", "Always use git push", "Always use git push -f", False),
        ("Lint before you commit", "Lint before you commit", "Lint after you commit", False),
        ("Lint before you commit", "Lint before you commit", "Commit before you lint", False),
        ("Always use pnpm", "Always use yarn", "Always use yarn", False),
        ("Should we use yarn?", "use yarn", "Use yarn", False),
        ("Don't push yet", "Don't push", "Never push", False),
        (
            "Delete the build folder",
            "Delete the build folder",
            "Always delete the build folder",
            False,
        ),
        ("Delete the build folder", "", "Delete the build folder", False),
        ("Explain:\n```\nAlways use yarn\n```", "Always use yarn", "Always use yarn", False),
        ("He wrote\n> Always use yarn", "Always use yarn", "Always use yarn", False),
        (
            'The README says "always use yarn", is that odd',
            "always use yarn",
            "Always use yarn",
            False,
        ),
    ],
)
def test_what_the_users_words_bear_out(typed, quote, text, holds):
    assert bool(support_for(text, quote, [Said("s", 1, typed, 0)])) == holds


def test_only_the_lasting_sentences_of_a_message_are_picked():
    typed = "It always fails. I always get a 500. From now on, add a test, e.g. in spec/. Don't push yet."
    assert lasting_sentences(typed) == ["From now on, add a test, e.g. in spec/."]
