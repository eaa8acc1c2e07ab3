"""From a name after `local/` to a running engine."""

from pathlib import Path

from kenning.config.settings import Settings
from kenning.models.local import engines, machine
from kenning.models.local.catalogue import downloaded, find_model
from kenning.models.local.header import read_shape
from kenning.protocol.errors import KenError
from kenning.protocol.events import Emit, Notice, Progress

MAX_CACHE_MIB = 2048  # for the prompts of other conversations
_CHOICES = """Other ways to get a model:
  set a provider's key, such as ANTHROPIC_API_KEY or OPENAI_API_KEY
  --model ollama/NAME, for a running Ollama
  --model local/PATH.gguf, for a file that you have
  --model local/tiny, a small download that only proves the install
`ken model list` shows what is at hand."""


async def model_file(name: str, settings: Settings, emit: Emit) -> Path:
    """Downloads it if need be."""
    model = find_model(name)
    if isinstance(model, Path):
        return model
    if not downloaded(model):
        try:
            if settings.offline:
                raise KenError("KEN_OFFLINE is set.")
            from kenning.models.local.hub import pull

            await pull(model, emit)
        except KenError as error:
            raise KenError(f"Cannot download local/{model.name}. {error}\n{_CHOICES}") from error
    return downloaded(model)[0]


def launch_for(path: Path, window: int | None) -> engines.Launch:
    shape = read_shape(path)
    best = machine.window_for(path.stat().st_size, shape.trained_window, shape.token_bytes)
    return engines.Launch(
        str(path),
        min(window, shape.trained_window or window) if window else best,
        machine.threads(),
        min(MAX_CACHE_MIB, machine.memory() // 16 // 2**20),
    )


async def engine_for(name: str, path: Path, window: int | None, emit: Emit) -> engines.Engine:
    engine = engines.running(engines.record_path(path))
    if engine and window and engine.launch.window >= window:
        return engine
    launch = launch_for(path, window)
    if engine and engine.launch.window >= launch.window:
        return engine
    if not machine.fits(path.stat().st_size):
        memory = machine.format_size(machine.memory())
        emit(Notice(f"{name} is large for {memory} of memory, and may be very slow.", "warning"))
    emit(Progress(label := f"Loading {name}"))
    try:
        return await engines.start(launch)
    finally:
        emit(Progress(label, finished=True))
