"""Opening an input, and reading it as lines, records or rows."""
