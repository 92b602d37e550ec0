"""The measures behind `make bench`. docs/performance.md gives their methods and limits."""
