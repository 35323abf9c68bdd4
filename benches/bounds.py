"""WMB-JG and the exact join tree, side by side with the reference solver. Presolve is off.

python benches/bounds.py CASES.tsv MMAP-SOLVER
"""

import argparse
import re
from pathlib import Path

from cases import read_cases, run_reference

PLAIN = {"presolve": False, "threads": 1}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", type=Path)
    parser.add_argument("solver", type=Path)
    given = parser.parse_args()
    cases = {case.name: case for case in read_cases(given.cases)}

    case = cases["or_chain_4-hard"]
    result, _ = case.solve(algorithm="rbfaoo", heuristic="wmb-jg", ibound=16, **PLAIN)
    flags = ["-a", "rbfaoo", "-H", "wmb-jg", "--jglp", "10", "-i", "16", "-U"]
    output = run_reference(given.solver, case, flags, 60).output
    theirs, ours = float(re.findall(r"JG Time:\s+(\S+)", output)[0]), result.stats.heuristic_seconds
    print(f"{case.name}, ten iterations of WMB-JG(16): {ours:.3f} s, reference {theirs:.2f} s")

    for case in (cases["bw_p24_5"], cases["Segmentation_12"]):
        for algorithm in ("astar", "bbbti", "bbbtd"):
            result, seconds = case.solve(algorithm=algorithm, ibound=30, **PLAIN)
            print(f"{case.name}, {algorithm}: {seconds:.3f} s, {result.status}, {result.log_value}")
        run = run_reference(given.solver, case, ["-a", "yuan", "-H", "jt", "-N", "-i", "30"], 60)
        print(f"{case.name}, reference: {run.seconds:.2f} s, solved {run.solved}, {run.log_value}")


if __name__ == "__main__":
    main()
