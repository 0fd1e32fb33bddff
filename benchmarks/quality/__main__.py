"""How much of each question's evidence the prompt holds, in percent, and what debates learn."""

import argparse
import json
import os
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean

from benchmarks.quality import arguments, debates
from benchmarks.quality.playing import (
    BASELINE,
    END,
    NO_CYCLES,
    SEARCH,
    SETS,
    YEAR,
    DataSet,
    Shares,
    columns,
)

REFERENCE = Path(__file__).with_name("reference.json")

Figures = dict[str, dict[str, float]]  # by row, and then by column


def _figures(data_set: DataSet, played: list[dict[str, Shares]]) -> Figures:
    figures: Figures = defaultdict(dict)
    for budget in data_set.budgets:
        row = f"{data_set.name}, {'top ten of search' if budget == SEARCH else f'{budget:,}'}"
        for column in played[0]:
            shares = [share for life in played for share in life[column][budget]]
            figures[row][column] = round(100 * fmean(shares), 1)
        figures[row]["questions"] = len(shares)
    return figures


def _line(row: str, figures: dict[str, float], reference: dict[str, float]) -> str:
    """A reference that was taken on other questions says nothing, and is left out."""
    comparable = reference.get("questions") == figures["questions"]
    cells = [f"{figures['questions']:.0f}"]
    for column in (END, YEAR, NO_CYCLES, BASELINE):
        cell = f"{figures[column]:.1f}" if column in figures else ""
        if cell and comparable and column in (END, YEAR):
            cell += f" ({reference[column]:.1f})"
        cells.append(cell)
    return f"{row:32}" + "".join(f"{cell:>16}" for cell in cells)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with the sets: see docs/benchmarks.md")
    parser.add_argument(
        "--only", default="", help="the sets whose name has this, debates or arguments"
    )
    parser.add_argument("--lives", type=int, help="how many of each set to play")
    parser.add_argument("--skip", type=int, default=0, help="how many to pass over first")
    parser.add_argument("--no-cycles", action="store_true", help="also play them with no cycles")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--save", action="store_true", help="make these figures the reference")
    return parser.parse_args()


def _prompts(options: argparse.Namespace) -> None:
    reference: Figures = json.loads(REFERENCE.read_text()) if REFERENCE.exists() else {}
    chosen = {}
    for data_set in (each for each in SETS if options.only.lower() in each.name.lower()):
        last = options.skip + (options.lives or data_set.lives)
        chosen[data_set] = list(islice(data_set.read(options.data), options.skip, last))
    if not any(chosen.values()):
        raise SystemExit(f"{options.data} has none of the sets: pass DATA=folder.")
    heads = ("questions", END, YEAR, NO_CYCLES, BASELINE)
    print(f"{'set, budget (reference)':32}" + "".join(f"{head:>16}" for head in heads))
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        jobs = {
            data_set: [pool.submit(columns, data_set, life, options.no_cycles) for life in found]
            for data_set, found in chosen.items()
        }
        for data_set, futures in jobs.items():
            if not futures:
                print(f"{data_set.name} is not in {options.data}")
                continue
            for row, figures in _figures(data_set, [each.result() for each in futures]).items():
                print(
                    _line(row, figures, {} if options.skip else reference.get(row, {})), flush=True
                )
                reference[row] = figures
    if options.save:
        REFERENCE.write_text(json.dumps(reference, indent=1) + "\n")


def main() -> None:
    options = _options()
    only = options.only.lower()
    if only not in ("debates", "arguments"):
        _prompts(options)
    if only in ("", "debates"):
        debates.report()
    if only in ("", "arguments"):
        arguments.report(options.data)


if __name__ == "__main__":
    main()
