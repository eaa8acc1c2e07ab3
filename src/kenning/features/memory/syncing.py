"""Notices that a Markdown file has changed. It costs a `stat` each, so it is asked often."""

from kenning.features.memory.storage import file_index
from kenning.features.memory.storage.place import Place


def sync(place: Place) -> list[str]:
    """Indexes the files that have changed. Returns what is wrong in any of them."""
    known = file_index.stamps(place)
    found: list[str] = []
    for file in place.files.values():
        stamp, problems = known.get(file.key, ("", []))
        if stamp == place.stamp(file):
            found += problems
        else:
            from kenning.features.memory.files import index_file

            found += index_file(place, file)
    return found
