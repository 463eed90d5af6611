"""Ways to make a child."""
