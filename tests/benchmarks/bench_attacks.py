"""Whether a simulated study gives back the true attack rates of the template `attacks`.

python -m tests.benchmarks.bench_attacks [SOURCES]
"""

import sys
import tempfile
from pathlib import Path

from muster_analysis.stats.wording import describe, percent
from muster_analysis.study import analyse
from tests.support.studies import simulated


def true_rates(settings):
    for species, iapmr in settings["iapmr"].items():
        apnrr = settings.get("apnrr", {}).get(species, 0)
        apcer = settings.get("apcer", {}).get(species, 1)
        yield f"iapar:{species}", (1 - apnrr) * apcer * iapmr
        yield f"iapmr:{species}", iapmr
        if "apcer" in settings:
            yield from ((f"apcer:{species}", apcer), (f"apnrr:{species}", apnrr))
    yield from ((key, settings[key]) for key in ("bpcer", "fnmr", "fmr") if key in settings)


def main(sources):
    changes = {"attacks.sources": sources, "visits.2": None, "environment": {}}
    with tempfile.TemporaryDirectory() as folder:
        study = simulated(Path(folder, "study"), sources, template="attacks", changes=changes)
        for name, system in analyse(study).systems.items():
            for key, true in true_rates(system.plan.matcher.settings):
                found = system.rate(key)
                mark = "" if found.low <= true <= found.high else "  MISSED"
                print(f"{name:7}{key:23} true {percent(true):6} found {describe(found)}{mark}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
