"""One build covers both the other compiler and the other flavour of HDF5."""


def test_it_builds_and_reads(workshop):
    workshop.build("-DCMAKE_C_COMPILER=clang", "-DHDF5_PREFER_PARALLEL=ON", target="sketchfold")
    assert "libhdf5_openmpi" in workshop.run("ldd", "build/sketchfold")
    workshop.check_main_job("build/sketchfold")
