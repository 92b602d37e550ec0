"""The same cycle on each engine. The peers run in their own environment, where Sayso is not installed."""
