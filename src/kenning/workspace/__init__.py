"""The user's files and processes: paths, text, git, checkpoints and the sandbox."""
