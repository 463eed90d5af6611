"""From CSV, workbooks and JSON to a table of named columns, and the spellings in its cells."""
