"""The engine process: llama.cpp's server on loopback, until it has been idle for long."""

import fcntl
import os
import secrets
import sys
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import Any

import msgspec

from kenning.models.local.crowding import yield_when_crowded
from kenning.models.local.engines import (
    Engine,
    EngineSettings,
    is_alive,
    prompts_folder,
    record_path,
)
from kenning.models.served import carries_tools

_WARNINGS_ONLY = 2  # a higher level could write prompts to the log
_BATCH_TOKENS = 128  # as fast as more, and progress and an interrupt are heard between batches
# Where its last few tokens occur in the prompt, what follows there is tried in one pass. Most of
# a rewritten function is such a copy.
_KEY_TOKENS, _DRAFT_TOKENS = 3, 7
_DRAFT_TOKENS_WITHOUT_GPU = 3  # a processor takes four tokens at a time, and pays for each miss


def engine_settings(launch: EngineSettings) -> Any:
    if launch.build:
        sys.path.insert(0, launch.build)
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = launch.path
    params.hostnames, params.port = ["127.0.0.1"], 0
    params.n_ctx, params.n_parallel, params.cache_ram_mib = launch.window, 1, launch.cache_mib
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = launch.threads
    params.n_gpu_layers, params.fit_params = -1, True  # as many layers as fit a GPU, if any
    speculation = params.speculative
    speculation.types = [xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
    speculation.ngram_simple.size_n, speculation.ngram_simple.size_m = _KEY_TOKENS, _DRAFT_TOKENS
    if len(xllamacpp.get_device_info()) == 1:  # only the processor
        params.n_batch = params.n_ubatch = _BATCH_TOKENS
        speculation.ngram_simple.size_m = _DRAFT_TOKENS_WITHOUT_GPU
    params.slot_save_path = f"{prompts_folder()}/"
    params.ui, params.offline, params.warmup = False, True, False
    params.verbosity = _WARNINGS_ONLY
    return params


def serve(launch: EngineSettings) -> None:
    params = engine_settings(launch)
    from xllamacpp import Server

    key = secrets.token_urlsafe(32)  # made here, so it is in no command line or environment
    params.api_keys = [key]
    server = Server(params)
    if sys.platform == "linux":
        threading.Thread(target=yield_when_crowded, args=(launch.threads,), daemon=True).start()

    url = server.listening_address
    parameters = _get(url, key, "/v1/models")["data"][0]["meta"]["n_params"]
    takes_tools = carries_tools(_get(url, key, "/props"))
    engine = Engine(launch, os.getpid(), url, key, parameters, takes_tools)
    record = record_path(launch.path)
    draft = record.with_suffix(f".{engine.pid}")
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb", 0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(msgspec.json.encode(engine))
        draft.replace(record)
        seen, active_at = None, time.monotonic()
        # Without its record, no run could find or stop it.
        while is_alive(engine) and time.monotonic() - active_at < launch.idle_seconds:
            time.sleep(min(2, launch.idle_seconds / 4))
            slot = _slot(engine)
            if slot.get("is_processing", True) or slot.get("id_task") != seen:
                seen, active_at = slot.get("id_task"), time.monotonic()
        os._exit(0)  # the server's own shutdown waits for every open connection


def _slot(engine: Engine) -> dict[str, Any]:
    with suppress(OSError, HTTPException, LookupError, msgspec.DecodeError):
        return dict(_get(engine.url, engine.key, "/slots")[0])
    return {}  # too busy to answer


def _get(url: str, key: str, path: str) -> Any:
    with closing(HTTPConnection(url.removeprefix("http://"), timeout=30)) as connection:
        connection.request("GET", path, headers={"authorization": f"Bearer {key}"})
        return msgspec.json.decode(connection.getresponse().read())


if __name__ == "__main__":
    serve(msgspec.json.decode(sys.argv[1], type=EngineSettings))
