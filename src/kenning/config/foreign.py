"""Settings in a shared config.json that only Hypergolic acts on.

`ken import` may not edit that file, so it records them here, and Kenning passes over them.
Changing the value in the file makes it Kenning's again.
"""

import os
from hashlib import sha256
from pathlib import Path

from msgspec.structs import replace

from kenning.config.schema import Config
from kenning.store.folders import data_folder, data_path

_FOLDER = "passed-over"
_KEYS = ("db_path", "prompt_path")


def without_foreign(config: Config, path: Path) -> Config:
    foreign = {
        key: None
        for key in _KEYS
        if (value := getattr(config, key))
        and (data_path() / _FOLDER / _record(path, key, value)).exists()
    }
    return replace(config, **foreign) if foreign else config


def pass_over(path: Path, key: str, value: str) -> None:
    (data_folder(_FOLDER) / _record(path, key, value)).touch()


def _record(path: Path, key: str, value: str) -> str:
    return sha256(os.fsencode(f"{path}\0{key}\0{value}")).hexdigest()[:32]
