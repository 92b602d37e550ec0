"""The real client library against a strict fake."""
