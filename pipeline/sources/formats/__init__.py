"""From bytes to rows: compression, archives, encodings and file formats."""
