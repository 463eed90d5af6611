"""An existing agent on episodes, with one added line. Each module needs its framework's extra."""
