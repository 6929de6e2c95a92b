"""Run the sweep, print each case that is not right, and then the counts."""

import argparse
import sys
import time
from collections import Counter

from .families import FAMILIES, cases
from .harness import NO_REFERENCE, OUTCOMES, run

COLUMNS = ("inputs", "cases", *OUTCOMES, NO_REFERENCE, "seconds")


def sweep(family, seeds, seconds):
    counts, inputs, start = Counter(), set(), time.process_time()
    for seed, case in cases(family, seeds):
        outcome, message = run(case, seconds)
        counts[outcome] += 1
        if outcome != NO_REFERENCE:
            inputs.add(case.input)
        if outcome != "right":
            print(f"{outcome}: {family} {seed}: {case.input} at {case.point}\n    {message}", flush=True)
    counts.update(inputs=len(inputs), cases=sum(counts[x] for x in OUTCOMES))
    return counts + Counter(seconds=round(time.process_time() - start))


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.generated", description=__doc__)
    parser.add_argument("families", nargs="*", help=f"some of {', '.join(FAMILIES)}; all by default")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, help="of seeds in each family")
    parser.add_argument("--seconds", type=float, default=5, help="of processor time for one case")
    given, rows = parser.parse_args(), {}
    for family in given.families or FAMILIES:
        seeds = range(given.first, given.first + (given.count or FAMILIES[family][1]))
        rows[family] = sweep(family, seeds, given.seconds)
    rows["all"] = total = sum(rows.values(), Counter())
    print(" " * 12, *COLUMNS, sep="  ")
    for family, counts in rows.items():
        print(family.ljust(12), *(str(counts[x]).rjust(len(x)) for x in COLUMNS), sep="  ")
    sys.exit(bool(total["wrong"] or total["crashed"]))


if __name__ == "__main__":
    main()
