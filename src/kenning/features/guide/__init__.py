"""Leads a small model through a request: Kenning gathers, runs and verifies, and the model writes."""
