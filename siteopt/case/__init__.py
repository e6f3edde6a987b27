"""The case schema, and everything that reads a case from files."""
