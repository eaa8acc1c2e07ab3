"""Notices that a Markdown file has changed. It costs a `stat` each, so it is asked often."""

import msgspec

from kenning.features.memory.storage.place import Place


def sync(place: Place) -> list[str]:
    """Indexes the files that have changed. Returns what is wrong in any of them."""
    known = {
        file: (stamp, problems)
        for file, stamp, problems in place.db.execute(
            "SELECT file, stamp, problems FROM knowledge_files WHERE project IN ('', ?)",
            (place.project,),
        )
    }
    found: list[str] = []
    for file in place.files.values():
        stamp, problems = known.get(file.key, ("", "[]"))
        if stamp == place.stamp(file):
            found += msgspec.json.decode(problems)
        else:
            from kenning.features.memory.files import index_file

            found += index_file(place, file)
    return found
