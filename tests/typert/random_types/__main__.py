"""`python -m random_types SECONDS [--seed N]`, which `cargo xtask fuzz types` runs."""

import argparse
import itertools
import random
import sys
import time
from collections import Counter

from .batch import check_batch
from .report import summary


def main():
    parser = argparse.ArgumentParser(prog="python -m random_types")
    parser.add_argument("seconds", type=int, help="no batch starts after this time")
    parser.add_argument("--seed", type=int, help="of the first batch; the others count up from it")
    options = parser.parse_args()

    end, counts = time.monotonic() + options.seconds, Counter()
    for seed in itertools.count(random.getrandbits(32) if options.seed is None else options.seed):
        report = check_batch(seed)
        counts.update(report.counts)
        print(f"after seed {seed}: {summary(counts)}", flush=True)
        if report.failures:
            again = f"to repeat, in tests/typert: {sys.executable} -m random_types 0 --seed {seed}"
            sys.exit("\n\n".join([*report.failures.values(), again]))
        if time.monotonic() >= end:
            return


main()
