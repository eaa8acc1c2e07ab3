"""How Kenning sets up the client of the Hugging Face hub."""

import logging


def quieten_hub_client() -> None:
    """Keeps it from writing to the terminal, and from reporting which tools the user runs."""
    from huggingface_hub import constants
    from huggingface_hub.utils.tqdm import disable_progress_bars

    constants.HF_HUB_DISABLE_TELEMETRY = True
    disable_progress_bars()
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
