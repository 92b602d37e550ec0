"""What `[retention]` removes, and what it spares."""
