"""Claude Code and Codex as executors: a process for each stretch, and their session id as saved state."""
