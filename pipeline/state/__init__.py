"""What `tidings run` keeps in its state folder."""
