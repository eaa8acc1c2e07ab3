import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from kenning.protocol.errors import ToolError
from kenning.workspace.replace import replace
from kenning.workspace.textfiles import decode, encode


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb\r\n", "b", "b\nc", b"a\r\nb\r\nc\r\n"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\nb\n", "a\r\nb", "x\r\ny", b"x\ny\n"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nB\nc\nnew\nd", b"a\r\nB\nc\r\nnew\r\nd\n"),
        (b"a\r\nb", "b", "x\ny", b"a\r\nx\r\ny"),
        (b"a\nb\nc\n", "b\n", "", b"a\nc\n"),
        (b"\xef\xbb\xbfa=1\n# caf\xe9\n", "a=1", "a=2", b"\xef\xbb\xbfa=2\n# caf\xe9\n"),
        (b"a=1 # caf\xe9\n", "a=1 # caf\ufffd", "a=2 # caf\ufffd", b"a=2 # caf\xe9\n"),
        (b"\xef\xbb\xbf\tx\n", "    x", "    y", b"\xef\xbb\xbf\ty\n"),
        (
            b"if a:\n\tb()\n",
            "if a:\n    b()",
            "if a:\n    if c:\n        b()",
            b"if a:\n\tif c:\n\t\tb()\n",
        ),
        (b"\t\tb()\n", "        b()", "        b()\n    c()", b"\t\tb()\n\tc()\n"),
        (b"    a\n    b\n", "a\nb", "a\n  c\nb", b"    a\n      c\n    b\n"),
        (b"    x = 1\n", "\tx = 1", "\tx = 2\n\t\ty", b"    x = 2\n        y\n"),
        (b"if a:\n        x\n", "    x", "    x\n    y", b"if a:\n        x\n        y\n"),
        (b"a  \nb\n", "a\nb", "a\nc", b"a  \nc\n"),
        ("say(“hi”, 1)\n".encode(), 'say("hi", 1)', 'say("hi", 2)', "say(“hi”, 2)\n".encode()),
        (b"say('a')\n", "say(‘a’)", "say(‘b’)", b"say('b')\n"),
        (b"x\n", "x", r"$$ $& \1 \g<0>", b"$$ $& \\1 \\g<0>\n"),
        (b"    a\n    b\n", "    a\n    b", "a\n    b", b"a\n    b\n"),
    ],
)
def test_only_what_was_meant_changes(before, old, new, after):
    assert encode(replace(decode(before), old, new)) == after


def test_a_repeated_text_is_refused_with_its_lines():
    with pytest.raises(ToolError, match="lines 1, 3"):
        replace("x = 1\ny\nx = 1\n", "x = 1", "z")
    assert replace("x\r\ny\nx\n", "x", "a\nb", everywhere=True) == "a\r\nb\r\ny\na\nb\n"


def test_a_miss_shows_the_nearest_lines():
    with pytest.raises(ToolError, match=r"(?s)lines 2-4.*return total"):
        replace("import os\ndef f():\n    return total\n# end\n", "return totl + 0", "x")


text = st.text("ab \t\n", max_size=30)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(text, text, text, text, st.sampled_from(["\n", "\r\n"]))
def test_an_exact_match_is_a_plain_replacement(head, old, new, tail, ending):
    old = f"<{old}>"
    whole = f"\n{head}{old}{tail}"
    edited = replace(whole.replace("\n", ending), old, new)
    assert edited == f"\n{head}{new}{tail}".replace("\n", ending)


@settings(derandomize=True, max_examples=1000, deadline=None)
@given(st.text('ab \t\r\n“"', max_size=20), st.text('ab \t\n"', min_size=1, max_size=6), text)
def test_any_edit_is_refused_or_leaves_the_rest(middle, old, new):
    assume(old.strip())
    try:
        edited = replace(f"<\n{middle}\n>", old, new)
    except ToolError:
        return
    assert edited.startswith("<") and edited.endswith(">")
