"""Lock files. Each kind is read as its own tool would install it, and has a line in `FORMATS`."""
