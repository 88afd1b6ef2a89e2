"""Posts in, stored events out."""
