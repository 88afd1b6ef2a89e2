"""Where events go from Kafka. Each sink stores its offsets with its events, in one atomic step."""
