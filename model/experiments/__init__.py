"""The thesis's experiments: its baselines, protocol and studies. Nothing that serves imports this."""
