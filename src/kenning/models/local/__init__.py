"""The embedded engine, and the files of its models."""
