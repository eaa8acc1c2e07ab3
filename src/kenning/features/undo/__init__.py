"""Undo, redo and rewind. Front ends use `api`, whose types are in `plans`."""
