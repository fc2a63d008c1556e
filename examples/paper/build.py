"""Run both studies and typeset out/paper.pdf: python examples/paper/build.py

Any further words go to both studies, as in `python examples/paper/build.py realizations=100`.
"""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent

for study in ("link", "detection"):
    words = [f"{study}.yaml", f"out=out/{study}", *sys.argv[1:]]
    subprocess.run([sys.executable, "-m", "rbench", *words], cwd=HERE, check=True)
for _ in range(2):  # the second pass fills in the citations
    command = ["pdflatex", "-interaction=batchmode", "-halt-on-error", "-output-directory=out", "paper.tex"]
    subprocess.run(command, cwd=HERE, check=True)
print(HERE / "out" / "paper.pdf")
