"""Runs a turn, and decides what a model is sent. It names no feature."""
