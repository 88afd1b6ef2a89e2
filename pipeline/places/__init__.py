"""Where an event happened, from an offline gazetteer."""
