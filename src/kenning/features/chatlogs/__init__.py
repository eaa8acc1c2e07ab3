"""Conversations that travel with the repository, in an agent's chatlogs/."""
