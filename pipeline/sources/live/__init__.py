"""Posts from X and Bluesky as they are written. A client library loads only with its source."""
