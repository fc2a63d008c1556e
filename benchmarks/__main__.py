"""Run every benchmark, or those named: `python -m benchmarks [name ...]`. Keep the machine quiet meanwhile."""

import subprocess
import sys
from pathlib import Path

SHARED = ("__main__", "commands", "timing")
NAMES = sorted(path.stem for path in Path(__file__).parent.glob("*.py") if path.stem not in SHARED)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {min(unknown)!r}. They are {', '.join(NAMES)}.")
failed = []
for name in sys.argv[1:] or NAMES:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"Did not finish: {', '.join(failed)}." if failed else 0)
