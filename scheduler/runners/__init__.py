"""Runners take a run from its saved state until it finishes, fails or parks."""
