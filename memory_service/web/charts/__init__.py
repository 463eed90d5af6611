"""The geometry of charts. Templates draw it as SVG in percentages, so it fits any width."""
