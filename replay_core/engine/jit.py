"""How every engine function is compiled, and where the machine code is kept."""

import hashlib
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, cast

import numba
import numpy as np
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., object])

_VERSIONS_KEPT = 8

# `array[at(i)]` in a hot loop: an unsigned index spares numba's test for counting from the end.
at: Callable[[int], int] = np.uint64  # type: ignore[assignment]


def _cache_folder() -> Path | None:
    """A folder for this exact engine: numba's own check misses a change to a callee in another file."""
    engine = Path(__file__).parent
    constants = [engine.parent / name for name in ("units.py", "parameters.py", "recording.py")]
    sources = sorted([*engine.rglob("*.py"), *constants])
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    root = Path(numba.config.CACHE_DIR or user_cache_path()) / "glucose-replay"
    try:
        (root / digest).mkdir(parents=True, exist_ok=True)
        os.utime(root / digest)
    except OSError:
        return None
    with suppress(OSError):  # Another process may be clearing the same folders.
        for old in sorted(root.iterdir(), key=os.path.getmtime)[:-_VERSIONS_KEPT]:
            shutil.rmtree(old)
    return root / digest


_CACHE_FOLDER = _cache_folder()


def _compile(function: Function, **options: bool) -> Function:
    # Kernels allocate nothing, so they run without numba's reference counting, which would cost more than the model.
    compiled = numba.njit(function, _nrt=False, error_model="numpy", no_cfunc_wrapper=True, **options)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_CACHE_FOLDER or "")
    try:
        return _compile(function, nogil=True, cache=_CACHE_FOLDER is not None)
    finally:
        numba.config.CACHE_DIR = users_folder


def part(function: Function) -> Function:
    """Compile a function that only kernels call, into their body. Calling one from Python crashes."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True)
