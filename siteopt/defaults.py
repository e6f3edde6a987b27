"""Defaults that the command line shows in its help, without loading anything heavy."""

GAP = 0.01
TIME_LIMIT_SECONDS = 120.0
HEDGE_TIME_LIMIT_SECONDS = 600.0
PLANS_TIME_LIMIT_SECONDS = 30.0
"""For telling saved plans apart that are too close to call."""
