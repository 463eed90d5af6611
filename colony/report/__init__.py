"""What a run came to, worked out from its journal alone."""
