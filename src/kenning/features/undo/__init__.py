"""Checkpoints of every call that can write, and undo, redo and rewind."""
