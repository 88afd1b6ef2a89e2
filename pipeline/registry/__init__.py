"""The event types, taught concepts and model that are wanted, in a registry that changes while posts flow."""
