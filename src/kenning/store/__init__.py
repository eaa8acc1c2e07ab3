"""SQLite: the connection, its migrations and the session log."""
