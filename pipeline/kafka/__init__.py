"""Kafka, which carries records between workers."""
