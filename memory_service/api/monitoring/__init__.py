"""Logs, counts and health checks, for whoever runs the server."""
