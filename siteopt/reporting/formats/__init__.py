"""A renderer for each format. None of them works out a figure."""
