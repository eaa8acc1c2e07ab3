"""What the user has sent before. It is read from the conversations, so it is deleted with them."""

import msgspec

from kenning.agent.transcript import shown_text
from kenning.app.project import Project
from kenning.protocol.messages import Message

MAX_SESSIONS = 200
MAX_INPUTS = 500


def earlier_inputs(project: Project) -> list[str]:
    """This workspace's, newest first and without repeats."""
    rows = project.db.execute(
        "SELECT body FROM entries WHERE id IN ("
        " SELECT id FROM entries WHERE kind = 'user' AND session_id IN ("
        "  SELECT id FROM sessions WHERE workspace = ? AND +parent_id IS NULL"
        "  ORDER BY updated_at DESC LIMIT ?)"
        " ORDER BY id DESC LIMIT ?) "
        "ORDER BY id DESC",
        (str(project.root), MAX_SESSIONS, MAX_INPUTS),
    )
    decode = msgspec.json.Decoder(Message).decode
    return list(dict.fromkeys(filter(None, (shown_text(decode(body)) for (body,) in rows))))
