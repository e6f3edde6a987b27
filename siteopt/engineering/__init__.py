"""Pure functions of physics and finance. They know nothing of files or solvers."""
