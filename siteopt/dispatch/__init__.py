"""One year of hours for given capacities: schedules for the audit, cuts for the solver."""
