"""Turns events into rows of styled text. Nothing here reads a key or writes to the terminal."""
