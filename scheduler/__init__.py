"""Jobs, schedules, runs, sessions and runners."""
