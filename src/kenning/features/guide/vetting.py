"""Finds what is plainly wrong with a file's new text, before it is written."""

import builtins
import symtable
import sys
from contextlib import suppress
from pathlib import PurePath

from kenning.workspace.outline import is_well_formed, language_of
from kenning.workspace.syntax import introduced_error


def problem_in(path: str, old: str, new: str) -> str:
    """Empty if there is none that the old text did not have."""
    error = introduced_error(PurePath(path), old.encode(), new.encode())
    if error or (is_well_formed(path, old) and not is_well_formed(path, new)):
        return f"It has a syntax error. {error or ''}".strip()
    names = sorted(_newly_undefined(path, old, new))
    return f"It uses {', '.join(names)}, which nothing defines or imports." if names else ""


def missing_imports(path: str, old: str, new: str) -> list[str]:
    """Those that can only mean the standard library."""
    modules = _newly_undefined(path, old, new) & sys.stdlib_module_names
    return [f"import {name}" for name in sorted(modules) if f"{name}." in new]


def _newly_undefined(path: str, old: str, new: str) -> set[str]:
    if language_of(path) == "python" and "import *" not in new:
        with suppress(SyntaxError, ValueError, RecursionError):
            return _undefined(new) - _undefined(old)
    return set()


def _undefined(code: str) -> set[str]:
    top = symtable.symtable(code, "file", "exec")
    tables, defined = [top], set(dir(builtins))
    used: set[str] = set()
    for table in tables:
        tables += table.get_children()
        for symbol in table.get_symbols():
            if table is top or symbol.is_global():
                is_bound = symbol.is_assigned() or symbol.is_imported()
                (defined if is_bound else used).add(symbol.get_name())
    return {name for name in used - defined if not name.startswith("__")}
