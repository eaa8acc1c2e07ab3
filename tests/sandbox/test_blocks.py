import pytest

from kenning.workspace.sandbox.blocks import explain_block


@pytest.mark.parametrize(
    ("output", "is_blamed"),
    [
        ("ModuleNotFoundError: No module named 'x'", False),
        ("numberOfSteps, rolePermissions, FileAccess", False),
        ("getaddrinfo ENOTFOUND example.org", True),
        ("EROFS: open '/usr/x'", True),
    ],
)
def test_only_an_errors_own_name_points_to_the_sandbox(output, is_blamed):
    assert bool(explain_block("run", output, 1, read_only=False)) == is_blamed
