"""Other assistants' files, turned into ours."""
