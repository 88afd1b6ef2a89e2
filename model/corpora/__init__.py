"""Public corpora, turned into the files that `tidings train` reads. docs/own-domain.md gives the rules."""
