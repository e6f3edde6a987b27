"""The plan, its files, and the audit that prices it from its decisions alone."""
