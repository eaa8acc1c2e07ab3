"""grep and ripgrep. Which files a search would print is learned by running it for names alone."""

import os
import re
from pathlib import Path

from kenning.permissions.programs.base import Env, Proof, names_in, probe
from kenning.permissions.shell.options import Parsed, parse_options
from kenning.permissions.shell.script import Command
from kenning.permissions.shell.syntax import UnprovenError

_PATTERNS = ("-e", "--regexp", "-f", "--file")
_COMMON = (
    "-aFHiPUvwxnob -efmABC= --regexp= --file= --max-count= --after-context= --before-context= "
    "--context= --fixed-strings --ignore-case --invert-match --word-regexp --line-regexp --text "
    "--line-number --only-matching --with-filename --no-filename --no-messages --line-buffered "
    "--byte-offset --null --version -clq --count --files-with-matches --files-without-match --quiet"
)
_GREP = (
    f"{_COMMON} -EGIhLrRsTzZ -0123456789 --extended-regexp --perl-regexp --recursive --color? "
    "--colour? --include= --exclude= --exclude-dir= --binary-files= --dereference-recursive"
)
_RIPGREP = (
    f"{_COMMON} -.0INpsSu -gtTMdjr= --glob= --iglob= --type= --type-not= --type-add= --type-list "
    "--hidden --no-ignore --no-ignore-vcs --unrestricted --smart-case --case-sensitive --pcre2 "
    "--multiline --multiline-dotall --max-depth= --max-columns= --max-columns-preview --color= "
    "--max-filesize= --heading --no-heading --no-line-number --column --vimgrep --trim --pretty "
    "--sort= --sortr= --replace= --threads= --crlf --files --json --stats --count-matches "
    "--no-config --no-require-git"
)
# These would change what the run for names prints.
_OUTPUT = (
    *("-c", "-l", "-L", "-q", "-p", "--count", "--count-matches", "--quiet", "--json", "--stats"),
    *("--files-with-matches", "--files-without-match", "--color", "--colour", "--pretty"),
)


def grep(command: Command, env: Env) -> Proof:
    parsed = parse_options(command.words[1:], _GREP)
    is_recursive = parsed.has("-r", "-R", "--recursive", "--dereference-recursive")
    return _search(command, env, parsed, is_recursive=is_recursive, reads_stdin=False)


def ripgrep(command: Command, env: Env) -> Proof:
    parsed = parse_options(command.words[1:], _RIPGREP)
    if any(re.match(r"-\w+=", word) for word in command.words):
        raise UnprovenError("joins a short option to its value with =")
    if settings := env.get("RIPGREP_CONFIG_PATH"):
        _check_settings(Path(settings))
    if parsed.has("--files", "--type-list"):
        return Proof(command.looks(parsed.operands or ["."]))
    return _search(command, env, parsed, is_recursive=True, reads_stdin=command.is_piped_to)


def _check_settings(path: Path) -> None:
    lines = path.read_text(errors="replace").splitlines() if os.path.isfile(path) else []
    words = [line.strip() for line in lines if not line.lstrip().startswith("#")]
    parse_options(words, f"{_RIPGREP} --colors= --hyperlink-format=")


def _search(
    command: Command, env: Env, parsed: Parsed, *, is_recursive: bool, reads_stdin: bool
) -> Proof:
    pattern_files = parsed.values("-f", "--file")
    count = 0 if parsed.has(*_PATTERNS) else 1
    pattern, paths = parsed.operands[:count], parsed.operands[count:]
    if is_recursive and not paths and not reads_stdin:
        paths = ["."]
    accesses = command.reads(paths + pattern_files)
    folders = [word for word in paths if (path := command.path(word)) and os.path.isdir(path)]
    if not (is_recursive and folders):
        return Proof(accesses)
    if any(word == "-" or not command.path(word) for word in pattern_files):
        raise UnprovenError("takes its patterns from another command")

    def printed() -> list[Path]:
        options = [*parsed.written(without=_OUTPUT), "-l", "--null", "--color=never"]
        argv = [command.words[0], *options, "--", *pattern, *folders]
        return [a.path for a in command.reads(names_in(probe(argv, command.folder, env)))]

    follows_links = parsed.has("-R", "--dereference-recursive")
    return Proof(
        accesses, printed, [] if follows_links else [a.path for a in command.looks(folders)]
    )
