"""Tells the folders that a tool fills, and can fill again, from those that hold somebody's work."""

import os

MAX_IGNORED_ENTRIES = 20_000  # in one ignored folder, which would otherwise slow every command
_MADE_BY_TOOLS = frozenset(
    b"node_modules bower_components build dist target coverage htmlcov Pods DerivedData .build .cache "
    b".dart_tool .gradle .hypothesis .next .nox .nuxt .parcel-cache .svelte-kit .terraform .tox .turbo".split()
)
_CACHE_MARK = b"/CACHEDIR.TAG"
ENVIRONMENT_MARK = b"/pyvenv.cfg"


def is_cache(path: bytes) -> bool:
    """A folder that its tool fills again, so that a change in it is not worth a word."""
    return path.endswith(b"/__pycache__") or os.path.exists(path + _CACHE_MARK)


def holds_packages(folder: bytes) -> bool:
    """Other people's code, whether or not git ignores it."""
    return folder.endswith(b"/node_modules") or os.path.exists(folder + ENVIRONMENT_MARK)


def can_be_rebuilt(folder: bytes) -> bool:
    """Of a folder that git ignores. Nothing in it is copied."""
    name = os.path.basename(folder)
    is_known = name in _MADE_BY_TOOLS or name.endswith((b"_cache", b".egg-info"))
    return is_known or is_cache(folder) or holds_packages(folder)
