"""Runs a server as a child process, as a transport for the SDK's client.

The SDK's own transport lets a server outlive a killed parent, and buffers a line of any length.
"""

import asyncio
import json
import os
import shutil
import signal
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from kenning.features.mcp.launch import Program
from kenning.features.mcp.log import ServerLog
from kenning.protocol.errors import ToolError
from kenning.protocol.words import valid_unicode

MAX_MESSAGE_BYTES = 32_000_000
GRACE_SECONDS = 0.5
_CHUNK_BYTES = 65536
# $0 is a pipe that only we write to. It closes even if we are killed with -9, and a watcher then
# ends the process group. So does the server's own exit, lest a child of it keep our pipes open.
_SUPERVISOR = """
(trap "" TERM; read -r _ </dev/fd/$0; kill -TERM 0; sleep 1; kill -KILL 0) >/dev/null 2>&1 &
trap : TERM
"$@"
echo "[exited with status $?]" >&2
kill -KILL 0
"""


@asynccontextmanager
async def run_program(
    program: Program, inherited: Mapping[str, str], log: ServerLog, on_end: Callable[[], None]
) -> AsyncIterator[tuple[Any, Any]]:
    env = {**inherited, **program.env, "KEN_SESSION": inherited["KEN_SESSION"], "PWD": program.cwd}
    _check(program, env)
    incoming, received = anyio.create_memory_object_stream[SessionMessage | Exception](0)
    to_send, outgoing = anyio.create_memory_object_stream[SessionMessage](0)
    watched, lifeline = os.pipe()
    with open(watched, "rb"), open(lifeline, "wb"), incoming, received, to_send, outgoing:
        process = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", _SUPERVISOR, str(watched), *program.argv),
            cwd=program.cwd,
            env=env,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            start_new_session=True,
            pass_fds=[watched],
        )
        errors = asyncio.create_task(_copy(process.stderr, log.write))

        async def listen() -> None:
            with incoming:
                await _read_messages(process, incoming, log)
                await asyncio.wait([errors], timeout=GRACE_SECONDS)  # for its last words
                on_end()
            await _copy(process.stdout, len)  # a pipe closes only once it is read to the end

        readers = [errors, asyncio.create_task(listen())]
        writer = asyncio.create_task(_write_messages(process, outgoing))
        try:
            yield received, to_send
        finally:
            received.close()
            try:
                await _stop(process, readers)
            finally:
                for task in (*readers, writer):
                    task.cancel()


def _check(program: Program, env: Mapping[str, str]) -> None:
    command = program.argv[0]
    if not os.path.isdir(program.cwd):
        raise ToolError(f"Its folder {program.cwd} does not exist. Correct `cwd`.")
    located = os.path.join(program.cwd, command) if "/" in command else command
    if not shutil.which(located, path=env.get("PATH")):
        fix = "Put its arguments in `args`" if " " in command else "Install it, or give its path"
        raise ToolError(f"There is no program {command!r}. {fix}.")


async def _copy(pipe: asyncio.StreamReader | None, take: Callable[[bytes], object]) -> None:
    assert pipe
    while chunk := await pipe.read(_CHUNK_BYTES):
        take(chunk)
        await asyncio.sleep(0)  # a read with data waiting does not yield


async def _read_messages(
    process: Process, incoming: MemoryObjectSendStream[SessionMessage | Exception], log: ServerLog
) -> None:
    assert process.stdout
    pending = bytearray()
    while chunk := await process.stdout.read(_CHUNK_BYTES):
        pending += chunk
        if len(pending) > MAX_MESSAGE_BYTES:
            log.write(f"\n[sent a line of over {MAX_MESSAGE_BYTES:,} bytes]\n".encode())
            return
        if b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            for line in lines:
                if message := _parse(line, log):
                    with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                        await incoming.send(message)
        await asyncio.sleep(0)


def _parse(line: bytearray, log: ServerLog) -> SessionMessage | None:
    """What is not a message is something that the server printed, which goes to its log."""
    start = line.find(b"{")  # it may have printed without a newline
    if start >= 0 and b"jsonrpc" in line:
        with suppress(ValueError, RecursionError):
            # JavaScript cuts emoji in half, and the SDK's parser would drop the whole answer.
            parsed = json.loads(line[start:].decode(errors="replace"))
            text = valid_unicode(json.dumps(parsed, ensure_ascii=False))
            return SessionMessage(jsonrpc_message_adapter.validate_json(text, by_name=False))
    log.write(bytes(line) + b"\n")
    return None


async def _write_messages(
    process: Process, outgoing: MemoryObjectReceiveStream[SessionMessage]
) -> None:
    assert process.stdin
    # Never waits for the pipe to drain: a server that has stopped reading must not hold a cancel up.
    async for item in outgoing:
        text = item.message.model_dump_json(by_alias=True, exclude_unset=True)
        process.stdin.write(text.encode() + b"\n")


async def _stop(process: Process, readers: list[asyncio.Task[None]]) -> None:
    """Ends the server: by closing its input, then with SIGTERM, then with SIGKILL."""
    assert process.stdin
    await asyncio.sleep(0)  # lets a last message, such as a cancellation, go out
    process.stdin.close()
    for number in (None, signal.SIGTERM, signal.SIGKILL):
        if number and process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, number)
        with suppress(TimeoutError):
            async with asyncio.timeout(GRACE_SECONDS):
                await asyncio.wait(readers)
                await process.wait()
                return
