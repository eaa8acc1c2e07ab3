"""What Kenning does around the loop. A feature is one file or folder, and imports no other."""
