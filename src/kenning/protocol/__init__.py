"""The types that cross folders: messages, log entries, events, effects and errors."""
