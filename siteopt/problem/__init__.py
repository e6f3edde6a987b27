"""A case resolved into periods, options and hourly arrays."""
