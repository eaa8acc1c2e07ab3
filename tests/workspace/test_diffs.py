import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from kenning.workspace.diffs import file_diff

lines = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\n", b"\n"]), min_size=1, max_size=30).map(
    b"".join
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(lines, lines)
def test_git_applies_every_diff(tmp_path_factory, before, after):
    path = tmp_path_factory.mktemp("diff") / "f"
    path.write_bytes(before)
    if diff := file_diff("f", before, after).diff:
        subprocess.run(
            ["git", "apply", "--whitespace=nowarn"],
            input=diff.encode(),
            cwd=path.parent,
            check=True,
        )
    assert path.read_bytes() == after
