"""The `command` tool, and `job` for the commands that run in the background."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Annotated, Literal

from msgspec import Meta

from kenning.config.secrets import without_credentials
from kenning.protocol.effects import Run
from kenning.protocol.errors import ToolError
from kenning.tools.base import Action, Arguments, Grant, Output, ToolContext, tool
from kenning.tools.jobs import Job
from kenning.workspace.processes import bash

WAIT_SECONDS = 1  # so that polling does not spend a step every few milliseconds
DEFAULT_SECONDS = 120
MAX_SECONDS = 3600
MAX_COMMAND_BYTES = 100_000
STARTUP_SECONDS = 0.3  # a background command that fails at once is reported at once


class Command(Arguments):
    command: str
    timeout: (
        Annotated[float, Meta(gt=0, description=f"seconds, default {DEFAULT_SECONDS}")] | None
    ) = None
    background: bool | None = None
    outside_sandbox: bool | None = None


@tool(
    "command",
    "Run bash in the workspace, without input. Each call is a new shell, and its processes end "
    "with it: set background for a server. Set outside_sandbox only after the sandbox blocked it.",
    Command,
    essential=True,
)
def command(args: Command, context: ToolContext) -> Action:
    if not args.command.strip() or "\0" in args.command:
        raise ToolError("The command is empty, or holds a NUL character.")
    if len(args.command.encode()) > MAX_COMMAND_BYTES:
        raise ToolError(f"The command is over {MAX_COMMAND_BYTES:,} bytes. Write it to a file.")

    def launch(grant: Grant) -> Job:
        progress = None if args.background else grant.progress
        if grant.verdict.sandboxed:
            return _sandboxed_job(args.command, context, progress)
        from kenning.permissions.programs.git_config import reading_environment

        env = context.env if grant.verdict.may_write else reading_environment(context.env)
        return Job(bash(args.command), context.root, env, context.buffer, progress)

    async def run(grant: Grant) -> Output:
        if args.background:
            job_id = context.jobs.start(lambda: launch(grant))
            job = context.jobs.get(job_id)
            if (status := await job.process.wait(STARTUP_SECONDS)) is not None:
                return exit_report(job.read(), status)
            return Output(
                f"Started as job {job_id}. Use `job` to read or stop it.", f"job {job_id}"
            )
        job = launch(grant)
        grant.partial_output = job.read
        seconds = min(args.timeout or DEFAULT_SECONDS, MAX_SECONDS)
        if (status := await job.process.run(seconds)) is not None:
            return exit_report(job.read(), status)
        remedy = "Raise timeout, or set background."
        if grant.verdict.sandboxed:
            remedy = f"If it needs the network, the sandbox has none. Else: {remedy}"
        advice = f"[Timed out after {seconds:g} s and was stopped. {remedy}]"
        return Output(f"{job.read()}\n{advice}".lstrip("\n"), "timed out", is_error=True)

    return Action(args.command, [Run(args.command, bool(args.outside_sandbox))], run)


def _sandboxed_job(text: str, context: ToolContext, progress: Callable[[str], None] | None) -> Job:
    from kenning.permissions.confinement import sandbox_policy
    from kenning.workspace.sandbox import confined
    from kenning.workspace.sandbox.policy import explain_block

    context.output_folder.mkdir(0o700, parents=True, exist_ok=True)
    policy = sandbox_policy(context.gate.rulebook(), context.env)
    with ExitStack() as stack:
        launch = stack.enter_context(confined(bash(text), policy, context.jobs.scratch))
        env = without_credentials(context.env) | launch.variables
        job = Job(launch.argv, context.root, env, context.buffer, progress, launch.popen)
        job.process.cleanup = stack.pop_all().close
    job.explain = partial(explain_block, text)
    return job


def exit_report(output: str, status: int) -> Output:
    if status == 0:
        return Output(output, "exit 0")
    text = f"{output.rstrip()}\n[Failed with exit status {status}.]".lstrip("\n")
    return Output(text, f"exit {status}", is_error=True)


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
