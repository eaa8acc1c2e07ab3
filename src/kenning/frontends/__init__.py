"""The only code that talks to a person or an editor."""
