"""Refresh results.json: `python -m tests.versions`.

It records new calls, and those where a version was raised. It never replaces any other entry.
"""

import sys
import tempfile
from pathlib import Path

from tests.versions import calls, record

with tempfile.TemporaryDirectory() as folder:
    results = calls.record_all(Path(folder)).results
recorded = record.read()
record.write(refreshed := record.refreshed(recorded, results))
print(
    f"Recorded {sum(result != recorded.get(key) for key, result in refreshed.items())} of {len(results)} calls anew."
)
sys.exit("\n".join(record.complaints(refreshed, results)) or 0)
