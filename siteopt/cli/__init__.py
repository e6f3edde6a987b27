"""Arguments, progress, terminal output and exit status."""
