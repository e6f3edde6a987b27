"""Many scenarios of one case, run one by one."""
