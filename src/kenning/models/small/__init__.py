"""Gets well-formed calls out of models that slip, print them as text, or have no tools."""
