"""Pictures and documents, from saved results."""
