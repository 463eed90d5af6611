"""The experiments that the service runs itself, and the playbook that comes of them."""
