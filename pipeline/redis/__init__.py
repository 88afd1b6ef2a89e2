"""Redis, which carries events to subscribers."""
