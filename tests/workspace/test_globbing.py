from fnmatch import fnmatchcase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kenning.permissions.rules import KINDS, parse_rule
from kenning.protocol.errors import UsageError
from kenning.workspace.globbing import glob_pattern


def by_definition(globs, names):
    if not globs:
        return not names
    if globs[0] == "**":
        return any(by_definition(globs[1:], names[skip:]) for skip in range(len(names) + 1))
    return bool(names) and fnmatchcase(names[0], globs[0]) and by_definition(globs[1:], names[1:])


glob_names = st.just("**") | st.text("ab*?", min_size=1, max_size=4).filter(
    lambda name: "**" not in name
)


@settings(derandomize=True, max_examples=2000, deadline=None)
@given(
    st.lists(glob_names, min_size=1, max_size=5),
    st.lists(st.text("ab", min_size=1, max_size=3), min_size=1, max_size=5),
)
def test_a_glob_matches_as_defined(globs, names):
    assert bool(glob_pattern("/".join(globs)).fullmatch("/".join(names))) == by_definition(
        globs, names
    )


@pytest.mark.parametrize(
    ("glob", "path", "matches"),
    [
        ("*.{py,ts}", "a.ts", True),
        (r"\{a,b}\*", "{a,b}*", True),
        ("src/**.py", "src/deep/a.py", True),
        ("/**/.env", "/home/.env", True),
        ("[id]/*", "[id]/page", True),
        ("**/" + "a*" * 50 + "b/**/x", "/".join(["a" * 200] * 15), False),
    ],
)
def test_other_forms(glob, path, matches):
    assert bool(glob_pattern(glob).fullmatch(path)) == matches


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.sampled_from(sorted(KINDS)), st.text("a/ *?{},\\()'\"~.$", max_size=12))
def test_a_rule_is_refused_or_reads_back_the_same(kind, pattern):
    try:
        rule = parse_rule(f"{kind}({pattern})")
    except UsageError:
        return
    assert parse_rule(str(rule)) == rule
