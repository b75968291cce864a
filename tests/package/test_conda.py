"""The way of a user without root: everything from environment.yml, which brings HDF5 2 and Open MPI 5."""
import json
import shutil


def test_it_builds_installs_and_passes_the_tests(workshop):
    conda = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    assert conda, "this test needs micromamba, mamba or conda"
    env = workshop.folder / "env"
    workshop.run(conda, "env", "create", "--yes", "--quiet", "--prefix", env, "--file", "source/environment.yml")
    outside = workshop.env
    dump = "import json, os; print(json.dumps(dict(os.environ)))"
    workshop.env = json.loads(workshop.run(conda, "run", "--prefix", env, "python", "-c", dump))
    assert "(Open MPI) 5." in workshop.run("mpirun", "--version")
    workshop.build()
    workshop.install()
    program = workshop.prefix / "bin/sketchfold"
    workshop.check_main_job(program)
    # What touches HDF5 and MPI. The exchange with DataSketches needs libmurmurhash, which conda-forge lacks.
    workshop.run("ctest", "--output-on-failure", "-R", "^(io|job)/", "-E", "datasketches", cwd="build")

    workshop.env = outside
    libraries = workshop.run("ldd", program)
    assert f"{env}/lib/libhdf5.so" in libraries and f"{env}/lib/libmpi.so" in libraries
