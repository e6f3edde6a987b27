# What does each step towards 24/7 clean power cost? Run: siteopt batch models/clean-buyer/frontier.yaml
case: case.yaml
gap: 0.002
sweep:
  limits.min_hourly_clean.2029: [0.8, 0.85, 0.9, 0.95, 0.97, 0.99]
