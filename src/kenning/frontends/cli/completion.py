"""`ken completion`, and the answers that its scripts ask for."""

import re

import click
from click.shell_completion import CompletionItem, ShellComplete, get_completion_class

from kenning.frontends.cli.routing import COMMANDS, routed
from kenning.protocol.errors import KenError, UsageError

VARIABLE = "_KEN_COMPLETE"
SHELLS = ("bash", "zsh", "fish")


@click.command("completion")
@click.argument("shell", type=click.Choice(SHELLS))
def command(shell: str) -> None:
    """Print the completion script for a shell.

    \b
    bash, in ~/.bashrc:   eval "$(ken completion bash)"
    zsh, in ~/.zshrc:     eval "$(ken completion zsh)"
    fish, once:           ken completion fish > ~/.config/fish/completions/ken.fish
    """
    print(_completer(click.get_current_context().find_root().command, shell).source())


def complete(group: click.Group, instruction: str) -> int:
    """Answers a script. `instruction` is as in `bash_complete`."""
    completer = _completer(group, instruction.partition("_")[0])
    words, incomplete = completer.get_completion_args()
    try:
        words = _routed(words, incomplete)
        if words:
            items = [*_own_names(words, incomplete), *completer.get_completions(words, incomplete)]
        else:  # click would import every command
            items = [CompletionItem(name) for name in COMMANDS if name.startswith(incomplete)]
    except (KenError, OSError):  # broken settings must not spill onto the command line
        items = []
    print("\n".join(map(completer.format_completion, items)))
    return 0


def _completer(group: click.Command, shell: str) -> ShellComplete:
    if not (completer := get_completion_class(shell)):
        raise UsageError(f"There is no completion for {shell!r}. Shells: {', '.join(SHELLS)}.")
    return completer(group, {}, "ken", VARIABLE)


def _routed(words: list[str], incomplete: str) -> list[str]:
    """Before any command, options are those of a turn, and a word is a command."""
    if words and words[0] in COMMANDS:
        return words
    if not incomplete.startswith("-") and routed([*words, "doctor"])[0] == "doctor":
        return []
    return routed(words) if words else ["run"]


def _own_names(words: list[str], incomplete: str) -> list[CompletionItem]:
    """What click cannot know: folders, and this workspace's agents and models."""
    if words[-1:] in (["--workspace"], ["--add-dir"]):
        return [CompletionItem(incomplete, type="dir")]
    wants_model = words[-1:] == ["--model"] or words == ["model", "use"]
    if not wants_model and words not in (["agent"], ["agent", "delete"]):
        return []
    from kenning.app.project import Project

    project = Project()
    names = project.models.names() if wants_model else list(project.agents)
    return [
        CompletionItem(name)
        for name in dict.fromkeys(names)
        if name.startswith(incomplete)
        and re.fullmatch(r"[\w.:/@-]+", name)  # bash inserts it unquoted
    ]
