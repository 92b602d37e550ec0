"""Metrics for Prometheus. A scrape reads what is open and what is new, never the whole history."""
