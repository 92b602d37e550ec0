"""Asks, people and policies, events, the outbox, config and the store. Knows nothing of jobs."""
