"""Has Kenning turn a project's TODO comments into a report, through a Python tool.

python examples/todo_report.py [WORKSPACE]
"""

import asyncio
import sys
from typing import Literal

from kenning import Options, Session, events, tool

PROMPT = "Find the TODO comments in this project, and report each one with report_todo."
found: list[tuple[str, str, str]] = []


@tool
def report_todo(place: str, task: str, urgency: Literal["now", "later"] = "later") -> str:
    """Add one TODO to the report. `place` is file:line."""
    found.append((urgency, place, task))
    return f"Recorded. The report has {len(found)}."


async def main(workspace: str | None) -> int:
    status = 1
    async with Session.open(workspace, Options(mode="ask", can_ask=True)) as session:
        session.added_tools.append(report_todo)
        async for event in session.send(PROMPT):
            match event:
                case events.ToolStarted():
                    print(f"{event.name} {event.summary}", file=sys.stderr)
                case events.ApprovalRequested(tool="report_todo"):
                    session.answer(event.id, "yes")
                case events.ApprovalRequested() | events.QuestionAsked():
                    session.answer(event.id, "no", "Only read and report.")
                case events.TurnEnded():
                    print(event.error or event.answer, file=sys.stderr)
                    status = event.exit_status
    for row in found:
        print(*row, sep="\t")
    return status


if __name__ == "__main__":
    sys.exit(asyncio.run(main(sys.argv[1] if len(sys.argv) > 1 else None)))
