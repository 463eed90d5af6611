"""One module for each subcommand. Each keeps its heavy imports inside its function."""
