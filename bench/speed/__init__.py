"""Kenning beside Codex and pi, against one scripted model: `python -m bench.speed`."""
