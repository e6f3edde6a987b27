"""HiGHS, the cut loop, and the search for plans and bounds."""
