"""What the `ken` process needs before it has a project, or apart from any."""

import sqlite3

from kenning.config.logs import start_logging
from kenning.config.secrets import masked
from kenning.protocol.errors import KenError
from kenning.store.database import explain
from kenning.store.folders import data_folder
from kenning.workspace.paths import find_workspace
from kenning.workspace.processes import helper_environment
from kenning.workspace.programs import find_program, search_path

__all__ = [
    "data_folder",
    "explained",
    "find_program",
    "find_workspace",
    "helper_environment",
    "masked",
    "search_path",
    "start_logging",
]


def explained(error: KenError | OSError | sqlite3.Error) -> KenError:
    """With a message that names the cause."""
    if isinstance(error, sqlite3.Error):
        return explain(error)
    if isinstance(error, OSError):
        return KenError(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    return error
