"""The rotating log, with secrets removed."""

import logging
from pathlib import Path

from kenning.config.secrets import redacted_for_display
from kenning.store.folders import data_folder

MAX_BYTES = 2_000_000
KEPT_FILES = 3


def log_path() -> Path:
    return data_folder("logs") / "ken.log"


class _LogFile(logging.Handler):
    """Opens the file with the first record: most runs write none."""

    def __init__(self) -> None:
        super().__init__()
        self.secrets: set[str] = set()
        self._file: logging.Handler | None = None
        self.setFormatter(
            logging.Formatter("%(asctime)s %(process)d %(levelname)s %(name)s: %(message)s")
        )

    def emit(self, record: logging.LogRecord) -> None:
        from logging.handlers import RotatingFileHandler

        if self._file is None:
            self._file = RotatingFileHandler(
                log_path(), maxBytes=MAX_BYTES, backupCount=KEPT_FILES, encoding="utf-8", delay=True
            )
        self._file.emit(
            logging.makeLogRecord({"msg": redacted_for_display(self.format(record), self.secrets)})
        )


_handler = _LogFile()


def start_logging(level: str, secrets: set[str]) -> None:
    """For the `ken` process. A program that embeds Kenning sets up logging itself."""
    logging.raiseExceptions = False  # a full disk must not turn each record into a traceback
    _handler.secrets |= secrets
    logging.getLogger().addHandler(_handler)
    logging.getLogger("kenning").setLevel(level.upper())


def quieten_hub_client() -> None:
    """Keeps it from writing to the terminal, and from reporting which tools the user runs."""
    from huggingface_hub import constants
    from huggingface_hub.utils.tqdm import disable_progress_bars

    constants.HF_HUB_DISABLE_TELEMETRY = True
    disable_progress_bars()
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
