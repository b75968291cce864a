"""The eight-lane kernels pass the tests on a processor that has only AVX2. This checks their logic, not their speed."""
import os
from pathlib import Path

import pytest

LAUNCHER = """#!/bin/bash
words=()
for word; do
    case $word in
    -mavx512f) words+=(-include "${0%/*}/source/tests/package/avx512_on_avx2.h" -Wno-psabi) ;;
    -mavx512* | -mprefer-vector-width=*) ;;
    */base/isa.c) words+=("$word" '-D__builtin_cpu_supports(feature)=1') ;;
    *) words+=("$word") ;;
    esac
done
exec "${words[@]}"
"""


def test_the_widest_kernels_pass_the_tests(workshop):
    features = Path("/proc/cpuinfo").read_text()
    if " avx2 " not in features:
        pytest.skip("this processor has no AVX2")
    if " avx512vl " in features:  # Then the usual build runs them for real.
        assert "(avx512)" in workshop.run(os.environ["SKETCHFOLD"], "--version")
        return
    launcher = workshop.folder / "launcher"
    launcher.write_text(LAUNCHER)
    launcher.chmod(0o755)
    workshop.build(f"-DCMAKE_C_COMPILER_LAUNCHER={launcher}")
    assert "(avx512)" in workshop.run("build/sketchfold", "--version")
    assert "100% tests passed" in workshop.run("ctest", "--output-on-failure", "-L", "unit", "-j2", cwd="build")
