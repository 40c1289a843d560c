"""Random Lua programs, whose output and errors must be those of real Lua.

    python tests/conformance/random_programs.py --count 20000 [--first SEED]
    python tests/conformance/random_programs.py --show SEED

The seed decides the program, the dialect and how the machine runs it. Half of the programs roam the
language; the others warm a function up and then surprise it. None prints what Lua leaves open, such
as addresses or the order of `pairs`.
"""

import argparse
import sys
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).parent.parent))

from random_statements import Program
from random_surprises import Surprising

from lualens.gc.checker import check_heap
from oracle import describe_difference, machine, run_on, run_real


def version_of(seed):
    return "5.4" if seed % 3 == 0 else "5.5"


def program(seed):
    return Program(Random(seed), version_of(seed)).source()


def surprising_program(seed):
    return Surprising(Random(seed), version_of(seed)).source()


def either_program(seed):
    return surprising_program(seed) if seed % 2 else program(seed)


def difference(seed, source=None):
    """How lualens and real Lua differ on a seed's program, or None."""
    source, version = source or either_program(seed), version_of(seed)
    vm = machine(version)
    vm.eager = seed % 8 == 0
    # With some patience a translation outlasts a few misses, and so meets more of the surprises.
    choices = (0, 1, 1, 2, 2, 3, 4) if seed % 2 else (0, 0, 0, 1, 0, 3, vm.patience)
    vm.patience = choices[seed % 7]
    vm.heap.stress = seed % 25 == 7
    outcomes = [run_on(vm, source), run_real(source, version)]
    check_heap(vm)
    # Which sign a NaN gets depends on how the C compiler ordered the operands.
    ours, real = (one._replace(output=one.output.replace("-nan", "nan")) for one in outcomes)
    return None if ours == real else describe_difference(ours, real)


def main():
    parser = argparse.ArgumentParser(description="Compare random programs with real Lua.")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--show", type=int, metavar="SEED", help="print one program")
    options = parser.parse_args()
    if options.show is not None:
        print(either_program(options.show))
        return 0
    failures = 0
    for seed in range(options.first, options.first + options.count):
        if found := difference(seed):
            failures += 1
            print(f"seed {seed}, Lua {version_of(seed)}\n{found}\n", flush=True)
    print(f"{failures} of {options.count} programs differ")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
