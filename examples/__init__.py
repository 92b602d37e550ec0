"""Example jobs. They ship with the package, because `sayso demo` runs one."""
