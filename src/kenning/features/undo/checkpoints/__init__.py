"""Records what each call changes on disk, and takes it back.

Paths in here are absolute, and bytes, because a file's name need not be text. Everything blocks,
so a caller in an event loop uses a thread.
"""
