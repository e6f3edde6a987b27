"""Why a plan is what it is, from re-solves and audits."""
