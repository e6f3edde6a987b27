"""Jobs for workers, which must be able to import them."""

import os
import time


def meet(folder, clock):
    """Ends only once two processes are in it."""
    (folder / str(os.getpid())).touch()
    while len(list(folder.iterdir())) < 2:
        clock.check()
        time.sleep(0.01)
    return os.getpid()


def die_in_a_worker(folder, parent, clock):
    if meet(folder, clock) != parent:
        os._exit(9)
    return parent
