"""What a session does around the loop, one concern a module."""
