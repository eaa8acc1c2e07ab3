"""Brings a model into the Hugging Face cache.

huggingface_hub throws an interrupted download away, so the bytes of large files are fetched
here, and the library does the rest.
"""

import asyncio
import hashlib
import os
import re
import shutil
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import huggingface_hub as hf
from filelock import AsyncFileLock
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

from kenning.config.logs import quieten_hub_client
from kenning.models.http import new_client
from kenning.models.local.catalogue import HubModel, downloaded, repository_folder
from kenning.protocol.errors import KenError
from kenning.protocol.events import Emit, Notice, Progress
from kenning.protocol.words import format_size, shorten

ATTEMPTS = 4
SPARE_DISK_BYTES = 200_000_000
_TIMEOUT = httpx2.Timeout(60)
_BESIDE_WEIGHTS = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")


# Is told the bytes that are about to be downloaded, and raises to stop that.
Confirm = Callable[[HubModel, int], Awaitable[None]]


class NotServedError(KenError):
    """The hub answers, but will not give this model."""


async def pull(model: HubModel, emit: Emit, confirm: Confirm) -> None:
    """Downloads a model. Raises KenError with the cause alone, for the caller to add the choices."""
    try:
        await _pull(model, emit, confirm)
    except NotServedError as error:
        if not model.otherwise:
            raise
        emit(Notice(f"{error} Kenning converts {model.otherwise.repository} instead."))
        await _pull(model.otherwise, emit, confirm)


async def _pull(model: HubModel, emit: Emit, confirm: Confirm) -> None:
    quieten_hub_client()
    try:
        async with _alone(model, emit):
            if downloaded(model):
                return
            if model.quantisation:
                await _pull_and_convert(model, emit, confirm)
            else:
                await _fetch(model, files := await _files_of(model), emit, confirm)
                await _link(model, files)
    except (HfHubHTTPError, httpx2.HTTPStatusError) as error:
        status = error.response.status_code
        advice = "" if model.size or status > 403 else " If it is private or gated, set HF_TOKEN."
        kind = NotServedError if status in (401, 403, 404, 410, 451) else KenError
        raise kind(f"Hugging Face answered {status} for {model.repository}.{advice}") from error
    except OfflineModeIsEnabled as error:
        raise KenError("HF_HUB_OFFLINE is set.") from error
    except httpx2.HTTPError as error:
        cause = str(error) or type(error).__name__
        raise KenError(
            f"The connection to Hugging Face failed: {cause}. A new try resumes where this one ended."
        ) from error
    except (OSError, ValueError) as error:
        raise KenError(f"{shorten(str(error), 300).rstrip('.')}.") from error


def remove(model: HubModel) -> int:
    """Deletes its files and what is left of unfinished downloads. Returns the bytes freed."""
    folders = [repository_folder(source.repository) for source in model.sources]
    unfinished = [file for folder in folders for file in folder.glob("blobs/*.resumable")]
    return sum(map(_delete, [*downloaded(model), *unfinished]))


def _delete(pointer: Path) -> int:
    size = pointer.stat().st_size
    if pointer.is_symlink():
        (pointer.parent / pointer.readlink()).unlink()
    pointer.unlink()
    return size


@asynccontextmanager
async def _alone(model: HubModel, emit: Emit) -> AsyncIterator[None]:
    folder = repository_folder(model.repository)
    lock = AsyncFileLock(folder.parent / ".locks" / folder.name / "kenning.lock")
    try:
        await lock.acquire(blocking=False)
    except TimeoutError:
        emit(Progress(label := f"Waiting for another run to download {model.name}"))
        await lock.acquire()
        emit(Progress(label, finished=True))
    try:
        yield
    finally:
        await lock.release()


async def _files_of(model: HubModel) -> list[str]:
    if model.size:  # from the catalogue, which names the file
        return [model.wanted]
    files = await asyncio.to_thread(hf.list_repo_files, model.repository)
    if picked := model.pick(files):
        return picked
    offered = shorten(", ".join(file for file in files if file.endswith(".gguf")), 500)
    raise KenError(
        f"{model.repository} has no {model.wanted or 'usual quantisation'}. Name one of: {offered}."
        if offered
        else f"{model.repository} has no GGUF file. Look for a repository whose name ends in -GGUF."
    )


async def _pull_and_convert(model: HubModel, emit: Emit, confirm: Confirm) -> None:
    from kenning.models.local.convert import convert

    files = await asyncio.to_thread(hf.list_repo_files, model.repository)
    parts = sorted(file for file in files if re.fullmatch(r"model[^/]*\.safetensors", file))
    weights = await _fetch(model, parts, emit, confirm, more_bytes=model.size)
    snapshot = (await _link(model, [file for file in _BESIDE_WEIGHTS if file in files]))[0].parent

    label, total = f"Converting {model.name} to GGUF", sum(blob.stat().st_size for blob in weights)
    loop, stopped = asyncio.get_running_loop(), threading.Event()

    def report(done: int) -> None:
        if stopped.is_set():
            raise InterruptedError
        loop.call_soon_threadsafe(emit, Progress(label, 100 * done // total, 100, unit="percent"))

    def replace_weights() -> None:
        convert(weights, snapshot / model.wanted, model.quantisation, report)
        if not any(snapshot.parent.glob("*/*.safetensors")):  # else another program uses them
            for blob in weights:
                blob.unlink()

    try:
        await asyncio.to_thread(replace_weights)
    finally:
        stopped.set()
    emit(Progress(label, 100, 100, finished=True, unit="percent"))


async def _link(model: HubModel, files: Sequence[str]) -> list[Path]:
    """Has the hub's library link its snapshot to a blob that is already in place."""
    return [Path(await asyncio.to_thread(hf.hf_hub_download, model.repository, f)) for f in files]


async def _fetch(
    model: HubModel, files: list[str], emit: Emit, confirm: Confirm, more_bytes: int = 0
) -> list[Path]:
    blobs = repository_folder(model.repository) / "blobs"
    wanted: list[tuple[str, Path, int]] = []
    for file in files:
        url = hf.hf_hub_url(model.repository, file)
        found = await asyncio.to_thread(hf.get_hf_file_metadata, url)
        if not (found.size and re.fullmatch("[0-9a-f]+", found.etag or "")):
            raise KenError(f"The answer from {url} does not describe a file. Check any proxy.")
        wanted.append((url, blobs / str(found.etag), found.size))
    missing = [(url, blob, size) for url, blob, size in wanted if not blob.exists()]
    blobs.mkdir(parents=True, exist_ok=True)
    to_come = sum(size - _have(blob) for _, blob, size in missing)
    _check_disk(blobs, more_bytes + to_come)
    await confirm(model, to_come)
    for number, (url, blob, size) in enumerate(missing, 1):
        part = f" ({number} of {len(missing)})" if len(missing) > 1 else ""
        await _download(url, blob, size, f"Downloading {model.name}{part}", emit)
    return [blob for _, blob, _ in wanted]


def _check_disk(folder: Path, needed: int) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed + SPARE_DISK_BYTES:
        raise KenError(
            f"It needs {format_size(needed + SPARE_DISK_BYTES)} in {folder.parents[1]}, where "
            f"{format_size(free)} is free. Make room, or set HF_HOME to a folder on another disk."
        )


def _unfinished(blob: Path) -> Path:
    return blob.with_suffix(".resumable")


def _have(blob: Path) -> int:
    return _unfinished(blob).stat().st_size if _unfinished(blob).exists() else 0


async def _download(url: str, blob: Path, size: int, label: str, emit: Emit) -> None:
    failures = 0
    async with new_client(url) as client:
        while (before := _have(blob)) < size:
            try:
                await _append(client, url, blob, size, label, emit)
                if _have(blob) <= before:
                    raise httpx2.ReadError("no bytes came")
            except httpx2.TransportError:
                failures = 0 if _have(blob) > before else failures + 1
                if failures >= ATTEMPTS:
                    raise
                await asyncio.sleep(failures)
    # A large file's name in the cache is its SHA-256.
    if len(blob.name) == 64 and await asyncio.to_thread(_sha256, _unfinished(blob)) != blob.name:
        _unfinished(blob).unlink()
        raise KenError("The file arrived damaged, and was thrown away. Try again.")
    _unfinished(blob).replace(blob)
    emit(Progress(label, size, size, finished=True))


async def _append(
    client: httpx2.AsyncClient, url: str, blob: Path, size: int, label: str, emit: Emit
) -> None:
    headers = {"accept-encoding": "identity", "range": f"bytes={_have(blob)}-"}
    if token := hf.get_token():
        headers["authorization"] = f"Bearer {token}"
    # httpx2 drops the token when a redirect leaves the hub.
    async with client.stream(
        "GET", url, headers=headers, follow_redirects=True, timeout=_TIMEOUT
    ) as response:
        response.raise_for_status()
        with _unfinished(blob).open("ab" if response.status_code == 206 else "wb") as file:
            shown = -size
            async for chunk in response.aiter_bytes():
                file.write(chunk)
                if file.tell() > size:
                    os.unlink(file.name)
                    raise KenError(f"{url} sent more than the {size:,} bytes that it announced.")
                if file.tell() - shown >= size / 200:
                    emit(Progress(label, shown := file.tell(), size))


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
