"""The long-lived side: the daemon, and `jobs run` standing in for it."""
