"""Run the named suites, or all, and print a Markdown table for each. A missed target exits 1."""

import os
import pkgutil
import sys
from importlib import import_module

from benchmarks import suites
from benchmarks.harness import Measurement


def _row(found: Measurement) -> str:
    bounds = (("≥", found.at_least), ("≤", found.at_most))
    target = ", ".join(f"{sign} {bound:g}" for sign, bound in bounds if bound is not None)
    value = f"{found.value:,.0f}" if found.value >= 100 else f"{found.value:.3g}"
    verdict = " **missed**" if found.missed else ""
    return f"| {found.name} | {value} {found.unit} | {target}{verdict} | {found.detail} |"


def main() -> int:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # commands start from bytecode, as users' do
    missed = False
    for name in sys.argv[1:] or [module.name for module in pkgutil.iter_modules(suites.__path__)]:
        print(f"\n### {name}\n\n| Measurement | Result | Target | Detail |\n|---|---|---|---|")
        for found in import_module(f"{suites.__name__}.{name}").measure():
            print(_row(found), flush=True)
            missed |= found.missed
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
