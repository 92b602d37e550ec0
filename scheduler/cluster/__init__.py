"""On several machines: Procrastinate hands runs to workers. Imported only if `[store] url` is set."""
