#!/usr/bin/env bash
# Install rbench for Windows' Python, and test it under Wine.
#
#   tests/wine.sh FOLDER [PYTEST ARGUMENTS]
#
# FOLDER takes about 3 GB, and is used again the next time. It needs Debian's wine, wine64 and binutils, micromamba and uv.
set -euo pipefail
folder=$(realpath -m "${1:?usage: tests/wine.sh FOLDER [PYTEST ARGUMENTS]}")
shift
cd "$(dirname "$0")/.."
version=$(cat .python-version)
# Wine's own C runtime lacks functions that NumPy needs, so the one that comes with Python is used.
export WINEPREFIX=$folder/wine WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;mscoree=;mshtml=;winedbg.exe="
unset PYTHONDONTWRITEBYTECODE  # compiling each import anew takes minutes here
export WINEPATH="$folder/python;$folder/python/Library/bin"

[[ -d $folder/python ]] || micromamba create -qy -p "$folder/python" --platform win-64 -c conda-forge "python=$version"
rm -f "$folder/python/DLLs/_wmi.pyd"  # Wine 8 crashes in it, and Python does without
# Wine 8 also lacks the DLL from which `cryptography` takes random bytes. This one forwards to an older function.
printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' > "$folder/random.def"
ld -m i386pep --shared --entry 0 "$folder/random.def" -o "$folder/python/bcryptprimitives.dll"
[[ -d $WINEPREFIX ]] || wine winecfg -v win10
# A virtual environment, as users have: on Windows its python.exe starts the real one as a child.
# It is made by hand, as Wine 8 lacks the call with which `venv` copies files.
install -D "$folder/python/Lib/venv/scripts/nt/venvlauncher.exe" "$folder/venv/Scripts/python.exe"
echo "home = Z:${folder//\//\\}\\python" > "$folder/venv/pyvenv.cfg"
uv pip install --quiet --target "$folder/venv/Lib/site-packages" --python-platform windows \
    --python-version "$version" --reinstall-package rbench . pytest

(($#)) || set -- tests/test_windows.py tests/engine/test_process.py tests/store/test_lock.py
# Wine cannot hand Python a terminal or a file that it did not open, hence the pipes.
: | wine "$folder/venv/Scripts/python.exe" -P -m pytest -p no:cacheprovider "$@" 2>&1 | cat
