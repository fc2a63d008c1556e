"""The disk cache, and the private parts of numba that rbench/compiled.py relies on."""

import os
import pickle
import subprocess
import sys
from operator import attrgetter

import numba
import numpy as np
import pytest
from numba.core import caching, codegen, registry

from rbench.compiled import kernel
from rbench.linalg.products import inner, transposed
from rbench.overhead import OVERHEAD
from rbench.study.fingerprint import Fingerprint


def test_the_private_names_of_numba_are_where_they_were():
    generator = registry.cpu_target.target_context.codegen()
    owners = {
        "_cache _numba_type_": numba.njit(lambda: 0),
        "_load_overload _save_overload _enabled _py_func _cache_path _cache_file._source_stamp "
        "_impl.rebuild _impl.reduce _impl.check_cachable": caching.FunctionCache(inner.py_func),
        "_library_class _tm _data_layout _pass_builder magic_tuple": generator,
        "_codegen _final_module _shared_module _optimize_functions _optimize_final_module": (
            codegen.JITCodeLibrary(generator, "probe")
        ),
    }
    for names, owner in owners.items():
        for name in names.split():
            try:
                attrgetter(name)(owner)
            except AttributeError:
                pytest.fail(f"numba moved {type(owner).__name__}.{name}. Update rbench/compiled.py.")


def test_a_users_function_can_call_a_built_in_kernel():
    A = np.arange(6.0).reshape(2, 3)
    assert numba.njit(lambda A: inner(transposed(A), A))(A) == A.T.ravel() @ A.ravel()
    assert pickle.loads(pickle.dumps(inner)) is inner


def test_an_edit_to_a_built_in_kernels_helper_changes_its_key(monkeypatch):
    from rbench.linalg import bases, products

    before = Fingerprint(bases.polar.py_func).digest
    monkeypatch.setattr(products, "BAND", products.BAND + 1)
    assert Fingerprint(bases.polar.py_func).digest != before


def test_compiling_is_setup_and_running_is_not():
    function = kernel(lambda x: x + 1)
    setups, seconds = OVERHEAD.setups, OVERHEAD.seconds
    assert function(1) == 2
    assert OVERHEAD.setups > setups and OVERHEAD.seconds > seconds
    setups = OVERHEAD.setups
    assert function(2) == 3
    assert OVERHEAD.setups == setups and np.isfinite(OVERHEAD.allowance[0])


SCRIPT = """
import numba, rbench.compiled
rbench.compiled.key_all_caches()
import library

@rbench.compiled.kernel
def mine(x):
    return x + 1

print(mine(1), library.theirs(1), *(len(f.stats.cache_hits) for f in (mine, library.theirs)))
"""


def test_each_type_of_cpu_loads_only_its_own_machine_code(tmp_path):
    (library := tmp_path / "site-packages").mkdir()
    (library / "library.py").write_text(
        "import numba\n@numba.njit(cache=True)\ndef theirs(x): return x + 2\n"
    )
    (tmp_path / "script.py").write_text(SCRIPT)

    def run(**cpu):
        environment = os.environ | {
            "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
            "PYTHONPATH": str(library),
            **cpu,
        }
        return subprocess.check_output(
            [sys.executable, tmp_path / "script.py"], env=environment, text=True
        ).split()

    compiled, loaded = ["2", "3", "0", "0"], ["2", "3", "1", "1"]
    assert [run(), run(NUMBA_CPU_NAME="generic"), run()] == [compiled, compiled, loaded]
    # An index would be shared between the types, and two writers could cross its entries.
    assert [file.suffix for file in (tmp_path / "cache").rglob("*.*")] == [".nbk"] * 4
