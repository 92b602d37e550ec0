"""The MCP server: tools for any agent, as a thin front on the HTTP API."""
