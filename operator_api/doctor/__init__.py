"""The checks of `sayso doctor`. None of them sends a message or takes an answer."""
