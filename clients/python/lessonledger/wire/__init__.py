"""What passes between a client and the service: each operation and its types, written once."""
