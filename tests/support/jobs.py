"""Jobs for workers, which must be able to import them."""

import os
import time
from dataclasses import dataclass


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


@dataclass
class Misbehaving:
    how: str
    seconds: float

    def __call__(self, clock):
        if self.how == "exit":
            os._exit(9)
        time.sleep(600 * (self.how == "hang"))
        raise ValueError(self.how)
