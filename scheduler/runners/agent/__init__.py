"""Runs a model with tools, through pydantic-ai. Slow to import, so only a worker does."""

import os

import pydantic_ai

from scheduler.runners.agent.runner import conclude, run

# The library would print a banner and ask its vendor for updates.
pydantic_ai.BANNER_ENABLED = False
os.environ["PYDANTIC_AI_NO_VERSION_CHECK"] = "1"

__all__ = ["conclude", "run"]
