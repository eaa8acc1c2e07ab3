"""Kenning beside Codex, Claude Code and pi, against one scripted model: `python -m bench.speed`."""
