import gc
import os

from hypothesis import settings

# Test workers fill the cores already.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# As in the command: full collections over Pyomo's many objects only cost time.
gc.set_threshold(200_000, 20, 100)
settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")
