"""Keeps a conversation within the window."""
