"""Typed settings, training presets and ontologies."""
