"""The speed benchmark. `parts` says what is measured; the other modules are its harness."""
