"""The session, its loop, and everything that decides what a model is sent."""
