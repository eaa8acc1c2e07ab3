"""What can be seen to be wrong with a model's code, before it is written or run."""

import ast
import builtins
import re
import symtable
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import PurePath

from kenning.workspace.outline import is_well_formed, language_of
from kenning.workspace.syntax import introduced_error

SYNTAX_ERROR = "It has a syntax error."
_CALL = re.compile(r"\b(\w+)\(([^()]*)\)")


def problem_in(path: str, old: str, new: str, request: str = "") -> str:
    """Empty if there is none that the old text did not have."""
    error = introduced_error(PurePath(path), old.encode(), new.encode())
    if error or (is_well_formed(path, old) and not is_well_formed(path, new)):
        return f"{SYNTAX_ERROR} {error or ''}".strip()
    if names := sorted(_newly_undefined(path, old, new)):
        return f"It uses {', '.join(names)}, which nothing defines or imports."
    before, after = _parameters(path, old), _parameters(path, new)
    idle = [
        f"`{function}` must use its new parameter `{name}`."
        for function in after.keys() & before.keys()
        for name, is_used in after[function].items()
        if not (is_used or name in before[function] or name.startswith("_"))
    ]
    lacking = [
        f"`{function}` itself must take `{name}`."
        for function, given in _CALL.findall(request)
        for name in re.findall(r"\b(\w+)=(?!=)", given)
        if function in after and not {name, "**"} & {*after[function], *before.get(function, ())}
    ]
    return " ".join(sorted(idle + lacking))


def is_cosmetic(path: str, old: str, new: str) -> bool:
    """Whether code differs only in its layout, and so fixes nothing."""
    return _shape(path, old) == _shape(path, new) if language_of(path) else old == new


def missing_imports(path: str, old: str, new: str) -> list[str]:
    """Those that can only mean the standard library."""
    modules = _newly_undefined(path, old, new) & sys.stdlib_module_names
    return [f"import {name}" for name in sorted(modules) if f"{name}." in new]


def _python_nodes(path: str, code: str) -> list[ast.AST]:
    """Empty for another language, or for code that does not parse."""
    with suppress(SyntaxError, ValueError, RecursionError):
        return list(ast.walk(ast.parse(code))) if language_of(path) == "python" else []
    return []


def _shape(path: str, code: str) -> list[str]:
    if nodes := _python_nodes(path, code):
        return [ast.dump(nodes[0])]
    return [line.strip() for line in code.split("\n") if line.strip()]


def _parameters(path: str, code: str) -> dict[str, dict[str, bool]]:
    """By function, whether each is used."""
    found = defaultdict[str, dict[str, bool]](dict)
    for function in _python_nodes(path, code):
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            used = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
            found[function.name] |= {"**": True} if function.args.kwarg else {}
            for given in (*function.args.args, *function.args.kwonlyargs):
                found[function.name][given.arg] = given.arg in used
    return found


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
