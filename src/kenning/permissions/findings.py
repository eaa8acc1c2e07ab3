"""Gathers what each command of a line would read and write."""

import os
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

from msgspec import Struct

from kenning.permissions.places import inside
from kenning.permissions.programs.base import Proof
from kenning.permissions.programs.operands import touched
from kenning.permissions.programs.readers import BUILTINS, prove
from kenning.permissions.rulebook import Rulebook
from kenning.permissions.shell.script import Access, Command
from kenning.permissions.shell.syntax import UnprovenError
from kenning.permissions.shell.wrappers import program_name
from kenning.permissions.survey import survey
from kenning.protocol.effects import Read

_QUICK_SURVEY_FOLDERS = 300  # past this, running the search for names is the quicker way


class Finding(Struct):
    command: Command
    accesses: list[Access]
    doubt: str = ""  # why it is not proven to only read; completes "it ..."
    proof: Proof | None = None


def examine(command: Command, book: Rulebook, env: Mapping[str, str]) -> Finding:
    try:
        proof = Proof() if command.is_wrapper and not command.assignments else prove(command, env)
        _refuse_lookalike(command, book, env)
    except UnprovenError as error:
        return Finding(command, touched(command), str(error))
    return Finding(command, list(proof.accesses), proof=proof)


def add_printed_files(finding: Finding, book: Rulebook) -> None:
    """Counts the files whose lines a search or a diff would print as read."""
    proof = finding.proof
    if not (proof and proof.printed) or _holds_nothing_to_withhold(proof.searched, book):
        return
    try:
        finding.accesses += map(Read, sorted(proof.printed()))
    except UnprovenError as error:
        finding.doubt = str(error)


def _holds_nothing_to_withhold(folders: list[Path], book: Rulebook) -> bool:
    places = book.places
    if not folders or book.restrictions("read"):
        return False
    if any(
        inside(p, folders) for p in [*places.credentials, *places.private, *places.linked_secrets]
    ):
        return False
    listings = list(islice((one for top in folders for one in survey(top)), _QUICK_SURVEY_FOLDERS))
    suspects = (Path(one.folder, name) for one in listings for name in one.suspects)
    return len(listings) < _QUICK_SURVEY_FOLDERS and not any(map(places.is_secret, suspects))


def _refuse_lookalike(command: Command, book: Rulebook, env: Mapping[str, str]) -> None:
    """Refuses to prove a program that PATH finds inside the workspace."""
    name = program_name(command.words[0])
    if "/" in name or "\0" in name or name in BUILTINS:
        return
    import shutil

    here = command.folder or book.places.root
    path = os.pathsep.join(os.path.join(here, one) for one in env.get("PATH", "").split(os.pathsep))
    found = shutil.which(name, path=path)
    if not found or found.startswith(("/usr/", "/bin/")):
        return
    if any(inside(Path(one), book.places.folders) for one in (found, os.path.realpath(found))):
        raise UnprovenError("is a program in the workspace")
