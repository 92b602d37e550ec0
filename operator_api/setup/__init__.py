"""Writing a config, and writing into one."""
