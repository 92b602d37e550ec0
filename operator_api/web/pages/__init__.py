"""The pages, each with the actions of its forms."""
