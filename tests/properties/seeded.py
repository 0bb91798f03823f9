"""Runs a property on random cases, and lets it use the helpers of the other test folders.

    PROPERTY_SEED    the seed of the first case (default 0); each next case takes the next seed
    PROPERTY_COUNT   the cases for each property, instead of its own number

A failure shows its seed, and PROPERTY_SEED=N PROPERTY_COUNT=1 repeats just that case.
"""
import functools
import importlib
import os
import random
import sys
from pathlib import Path

FIRST_SEED = int(os.environ.get("PROPERTY_SEED", 0))


def helper(folder, module):
    sys.path.append(str(Path(__file__).parents[1] / folder))
    return importlib.import_module(module)


def cases(count):
    """Decorates a test that takes a random.Random. Each case has its own setUp."""
    def decorate(test):
        @functools.wraps(test)
        def run(self):
            for number in range(int(os.environ.get("PROPERTY_COUNT", count))):
                with self.subTest(PROPERTY_SEED=FIRST_SEED + number):
                    self.setUp()
                    test(self, random.Random(f"{test.__name__} {FIRST_SEED + number}"))
                self.doCleanups()
        return run
    return decorate
