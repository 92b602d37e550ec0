"""The HTTP API and the command line: thin fronts on the same operations."""
