"""Approvals and questions, from opening to their one outcome."""
