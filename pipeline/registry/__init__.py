"""The event types that are wanted, in a registry that can change while posts flow."""
