"""Claude Code. The hook imports `calls` for each tool call, so nothing is imported here."""
