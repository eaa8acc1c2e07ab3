"""Providers, wire dialects, transport and the embedded engine."""
