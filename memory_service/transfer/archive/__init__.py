"""A whole log kept outside its store: exports, backups and checkpoints."""
