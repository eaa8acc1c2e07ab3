from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from kenning.frontends.acp.content import diff_content, hunks
from kenning.protocol.words import fenced
from kenning.workspace.diffs import file_diff

LINES = st.lists(st.sampled_from(["a", "", "@@ -1 +1 @@", "-- x", "++ y", " ", "é\u2028\f"]))


@settings(derandomize=True, database=None, deadline=None)
@given(LINES, LINES)
def test_hunks_are_the_only_difference_between_the_files(old, new):
    before, after = ("".join(f"{line}\n" for line in lines) for lines in (old, new))
    found = hunks(file_diff("f", before.encode(), after.encode()).diff)
    assert all(was in before and now in after for was, now in found)
    assert sum(len(now) - len(was) for was, now in found) == len(after) - len(before)
    assert bool(found) == (before != after)


def test_a_file_with_no_diff_says_why():
    (shown,) = diff_content(Path("/w"), [file_diff("a.bin", b"\0", b"\0\1")])
    assert "a.bin: Binary file" in shown.content.text


def test_output_cannot_close_its_fence():
    assert fenced("```\n![x](http://a)") == "````\n```\n![x](http://a)\n````"
