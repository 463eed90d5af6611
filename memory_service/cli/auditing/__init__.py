"""`lessonledger audit`: a command, run in fresh checkouts with parts of its rule file cut."""
