"""Runs the histories, the stories and the machines' unit tests with each mutant. scripts/mutate starts this."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from generate import Mutant, all_mutants

BUILD = Path("build/plain")
STORIES = sorted(Path("tests/sim/stories").glob("*.story"))
# The judge has the first word, but most of its histories come after the other tests, which take no time.
FIRST_HISTORIES = 1000
LEAST_PERCENT = 95


def make(target: str) -> list[str]:
    return subprocess.check_output(["make", "-s", "--no-print-directory", "-C", BUILD, target], text=True).splitlines()


def passes(*command: str | Path, seconds: float) -> bool:
    try:
        return subprocess.run(command, capture_output=True, timeout=seconds, check=False).returncode == 0
    except subprocess.TimeoutExpired:
        return False


def gcc(*arguments: str | Path, source: str = "") -> None:
    subprocess.run(["gcc", "-w", *arguments], cwd=BUILD, text=True, check=True, input=source)


def catcher(mutant: Mutant, build: dict[str, list[str]], histories: int) -> str:
    """Gives "judge", "stories", "units" or "nothing". A named mutant is left to the judge."""
    source = mutant.path.read_text()
    with tempfile.TemporaryDirectory() as folder:
        broken, simulate, units = (Path(folder, name) for name in ("broken.o", "simulate", "units"))
        gcc("-c", "-o", broken, *build["flags"], "-xc", "-", source=source[:mutant.start] + mutant.text + source[mutant.end:])
        gcc("-o", simulate, broken, *build["simulator"])
        if not passes(simulate, str(FIRST_HISTORIES), seconds=60):
            return "judge"
        if not mutant.named:
            if not all(passes(simulate, "--stories", stories, seconds=60) for stories in STORIES):
                return "stories"
            gcc("-o", units, broken, *build["machine-tests"])
            if not passes(units, seconds=60):
                return "units"
        return "nothing" if passes(simulate, str(histories), seconds=60 + histories / 50) else "judge"


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/mutate")
    parser.add_argument("--histories", type=int, default=100000, help="how many a mutant must pass to survive")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--only", type=Path, metavar="FILE", help="only the mutants that an earlier run's output lists")
    options = parser.parse_args()

    build = {part: make(f"print-{part}") for part in ("flags", "simulator", "machine-tests")}
    include = subprocess.check_output(["gcc", "-print-file-name=include"], text=True).strip()
    mutants = list(all_mutants(["-I.", f"-I{BUILD}", f"-I{include}", *build["flags"]]))
    if options.only:
        listed = options.only.read_text().splitlines()
        mutants = [mutant for mutant in mutants if f"survives: {mutant.name}" in listed]
    if catcher(Mutant(mutants[0].path, 0, 0, "", "no change"), build, options.histories) != "nothing":
        sys.exit("the tests fail without any mutant")

    caught: Counter[str] = Counter()
    with ThreadPoolExecutor(options.jobs) as pool:
        for mutant, by in zip(mutants, pool.map(lambda one: catcher(one, build, options.histories), mutants)):
            caught[by] += 1
            caught["named and missed"] += mutant.named and by == "nothing"
            if by == "nothing" or mutant.named:
                print(f"{'survives' if by == 'nothing' else 'caught'}: {mutant.name}", flush=True)
    percent = 100 * (1 - caught["nothing"] / len(mutants))
    print(f"{percent:.1f}% of {len(mutants)} mutants were caught: {caught['judge']} by the judge, "
          f"{caught['stories']} more by the stories, and {caught['units']} by the unit tests. {caught['nothing']} survive.")
    return int(percent < LEAST_PERCENT or caught["named and missed"] > 0)


sys.exit(main())
