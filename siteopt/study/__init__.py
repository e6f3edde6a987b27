"""Questions that take several solves or audits."""
