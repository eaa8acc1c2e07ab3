"""Settings and the files that people write: agents, commands, skills, prompts, servers."""
