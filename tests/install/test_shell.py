import subprocess

import pytest

from kenning.frontends.cli.routing import COMMANDS
from tests.docs.test_docs import parse

TAB = """
eval "$(ken completion bash)"
for line in "$@"; do
    read -ra COMP_WORDS <<<"${line}."
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    COMP_WORDS[COMP_CWORD]=${COMP_WORDS[COMP_CWORD]%.}
    COMPREPLY=()
    _ken_completion ken
    echo "${COMPREPLY[*]}"
done
"""


def test_bash_completes_commands_options_and_names(ken):
    ken.write({".agents/agents/docs/agent.yaml": "prompt: Write."})
    wanted = {
        "ken do": "doctor",
        "ken --mod": "--model --mode",
        "ken --mode a": "ask auto",
        "ken --mode auto se": "serve session",
        "ken fix --eff": "--effort",
        "ken session f": "fork",
        "ken agent do": "docs",
        "ken --model ba": "balanced",
    }
    done = subprocess.run(
        ["bash", "-c", TAB, "bash", *wanted],
        cwd=ken.workspace,
        env=ken.env,
        capture_output=True,
        text=True,
    )
    assert (done.stdout.splitlines(), done.stderr) == (list(wanted.values()), "")


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_get_a_script_that_asks_ken(ken, shell):
    assert f"_KEN_COMPLETE={shell}_complete" in ken("completion", shell).stdout
    word = "1" if shell == "zsh" else "doc"
    asked = {"_KEN_COMPLETE": f"{shell}_complete", "COMP_WORDS": "ken doc", "COMP_CWORD": word}
    assert "doctor" in ken(env=asked).stdout


def test_help_fits_a_screen_and_names_every_command(ken):
    text = ken("--help").stdout
    assert len(text.splitlines()) <= 24 and max(map(len, text.splitlines())) <= 80
    assert set(COMMANDS) <= set(text.replace(",", " ").split())
    examples = [line for line in text.splitlines() if line.startswith("  ken ")]
    assert len(examples) >= 3
    for example in examples:
        parse(example.strip().split("  ")[0])
