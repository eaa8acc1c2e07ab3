"""From a name after `local/` to a running engine."""

from pathlib import Path

from msgspec.structs import replace

from kenning.config.settings import Settings
from kenning.models.local import builds, engines, machine
from kenning.models.local.catalogue import STAND_IN, HubModel, downloaded, find_model
from kenning.models.local.header import read_shape
from kenning.protocol.errors import KenError
from kenning.protocol.events import Agree, Emit, Notice, Progress
from kenning.protocol.words import format_size

LARGE_DOWNLOAD_BYTES = 500_000_000
MAX_CACHE_MIB = 2048  # for the prompts of other conversations
_CHOICES = """Other ways to get a model:
  set a provider's key, such as ANTHROPIC_API_KEY or OPENAI_API_KEY
  --model ollama/NAME, for a running Ollama
  --model local/PATH.gguf, for a file that you have
  --model local/tiny, a small download that only proves the install
`ken model list` shows what is at hand."""


async def model_file(name: str, settings: Settings, emit: Emit, agree: Agree | None = None) -> Path:
    """Downloads it if need be. With `agree`, a large download is a question first."""
    model = find_model(name)
    if isinstance(model, Path):
        return model
    if files := downloaded(model):
        return files[0]
    from kenning.models.local.hub import NotServedError, pull

    async def confirm(wanted: HubModel, size: int) -> None:
        question = f"Download local/{wanted.name} ({format_size(size)}) to this machine?"
        if agree and size >= LARGE_DOWNLOAD_BYTES and not await agree(question):
            raise KenError("The download was declined.")

    try:
        if settings.offline:
            raise KenError("KEN_OFFLINE is set.")
        try:
            await pull(model, emit, confirm)
        except NotServedError as error:
            if name != "default":
                raise
            emit(Notice(f"{error} Going on with local/{STAND_IN.name}.", "warning"))
            await pull(model := STAND_IN, emit, confirm)
    except KenError as error:
        raise KenError(f"Cannot download local/{model.name}. {error}\n{_CHOICES}") from error
    return downloaded(model)[0]


def launch_for(path: Path, window: int | None) -> engines.EngineSettings:
    shape = read_shape(path)
    best = machine.window_for(path.stat().st_size, shape.trained_window, shape.token_bytes)
    return engines.EngineSettings(
        str(path),
        min(window, shape.trained_window or window) if window else best,
        machine.threads(),
        min(MAX_CACHE_MIB, machine.memory() // 16 // 2**20),
        build=builds.tuned(),
    )


async def engine_for(name: str, path: Path, window: int | None, emit: Emit) -> engines.Engine:
    engine = engines.running(engines.record_path(path))
    if engine and window and engine.launch.window >= window:
        return engine
    launch = launch_for(path, window)
    if engine and engine.launch.window >= launch.window:
        return engine
    if not machine.fits(path.stat().st_size):
        memory = format_size(machine.memory())
        emit(Notice(f"{name} is large for {memory} of memory, and may be very slow.", "warning"))
    emit(Progress(label := f"Loading {name}"))
    try:
        return await engines.start(launch)
    except KenError:
        if not launch.build:
            raise
        engine = await engines.start(replace(launch, build=""))
        advice = "The tuned engine no longer starts, so the plain one runs. Run: ken model tune"
        emit(Notice(advice, "warning"))
        return engine
    finally:
        emit(Progress(label, finished=True))
