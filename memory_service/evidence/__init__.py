"""The mathematics of evidence. Pure functions: no I/O, no SQL, no clock."""
