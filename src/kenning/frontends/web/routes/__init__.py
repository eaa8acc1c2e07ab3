"""The API, one file a topic."""
