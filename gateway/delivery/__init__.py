"""Messages to and from people, whatever the channel."""
