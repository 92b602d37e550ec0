"""Limits that each server keeps in its own memory."""
