"""Moving jobs in from replio."""
