"""`+exp=dl1tucker` as users run it: cold, warm, and at the published 20,000 realizations.

python -m benchmarks.main_job [short]
"""

import os
import sys
import tempfile

from benchmarks.commands import measure

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "NUMBA_CACHE_DIR": f"{folder}/numba"}
        cases = {
            "2 realizations, compiling": "realizations=2",
            "2 realizations, cached": "realizations=2",
            "default": "seed=0",
            "paper": "realizations=paper",
        }
        if sys.argv[1:] == ["short"]:
            del cases["paper"]
        seconds = []
        for number, (case, override) in enumerate(cases.items()):
            words = ["+exp=dl1tucker", "cluster.workers=2", override, f"out=run{number}"]
            usage = measure("-m", "rbench", *words, cwd=folder, env=environment)
            seconds.append(usage.seconds)
            busy = " and ".join(f"{share:.0%}" for share in usage.busy)
            print(f"{case}: {usage.seconds:.1f} s, CPUs busy {busy}, {usage.all_megabytes:.0f} MB in all")
        print(f"The first run compiles for {seconds[0] - seconds[1]:.1f} s; the target is 8 s.")
