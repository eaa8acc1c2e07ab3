from typing import Literal

from kenning.tools.base import Action, Arguments, Grant, Output, ToolContext, tool
from kenning.tools.command import exit_report

WAIT_SECONDS = 1  # so that polling does not spend a step every few milliseconds


class JobRequest(Arguments):
    id: str
    action: Literal["read", "stop"]


@tool("job", "Read the new output of a background command, or stop it.", JobRequest)
def job(args: JobRequest, context: ToolContext) -> Action:
    async def run(_: Grant) -> Output:
        found = context.jobs.get(args.id)
        if args.action == "stop" and found.process.status is None:
            await found.process.stop()
            return Output(f"{found.read()}\n[Stopped.]".lstrip("\n"), "stopped")
        status = await found.process.wait(WAIT_SECONDS)
        if status:
            return exit_report(found.read(), status)
        state = "Still running" if status is None else "Finished with exit status 0"
        return Output(
            f"{found.read()}\n[{state}.]".lstrip("\n"), state.lower(), is_pending=status is None
        )

    return Action(f"{args.action} {args.id}", [], run)
