"""Writes docs/events.schema.json: python -m tests.api.event_schema"""

import json
from pathlib import Path

import msgspec

from kenning.protocol.events import Event

PUBLISHED = Path(__file__).parents[2] / "docs" / "events.schema.json"


def generated():
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Kenning event",
        "description": "One line of `ken --json`. Ignore types and fields that you do not know.",
        **msgspec.json.schema(Event),
    }
    return json.dumps(schema, indent=1, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    PUBLISHED.write_text(generated(), "utf-8")
