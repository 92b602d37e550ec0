"""The store of several machines. Nothing imports this unless `[store] url` is set."""
