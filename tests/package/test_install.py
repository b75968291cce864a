"""A build from a git URL, installed and packaged, must work once its source and build folders are gone."""
import json
import re
import shutil

import pytest

CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(user C CXX)
find_package(sketchfold 0.2 REQUIRED COMPONENTS mpi)
add_executable(simulation simulation.c)
target_link_libraries(simulation sketchfold::mpi)
add_executable(plain plain.cpp)
target_compile_options(plain PRIVATE -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(plain sketchfold::sketchfold)
"""

CPP_PROGRAM = """
#include <sketchfold.h>
#include <cstdio>

int main() {
    sf_summary *summary;
    sf_estimate distinct;
    sf_error error;
    if (sf_summary_load("by-cmake.sk", nullptr, &summary, &error) != SF_OK ||
        sf_summary_distinct(summary, 0.95, &distinct, &error) != SF_OK)
        return 1;
    std::printf("%f", distinct.estimate);
    sf_summary_destroy(summary);
}
"""


@pytest.fixture(scope="module")
def installed(workshop):
    workshop.build("-DSKETCHFOLD_TESTS=OFF", "-DCMAKE_INSTALL_LIBDIR=lib")
    workshop.install()
    workshop.run("cpack", "-B", workshop.folder / "packages", cwd="build")
    shutil.rmtree(workshop.folder / "build")
    shutil.rmtree(workshop.folder / "source")
    workshop.env["PATH"] = f"{workshop.prefix}/bin:{workshop.env['PATH']}"
    workshop.env["PKG_CONFIG_PATH"] = f"{workshop.prefix}/lib/pkgconfig"
    return workshop


def test_the_installed_program_runs_the_main_job(installed):
    installed.check_main_job("sketchfold")


def test_the_scripts_are_installed(installed):
    shared = installed.prefix / "share/sketchfold"
    for script in "slurm/submit-array", "scripts/reproduce":
        assert (shared / script).stat().st_mode & 0o111 == 0o111
    assert (shared / "slurm/scan.sbatch").is_file() and list(shared.glob("scripts/figures/*.py"))


def test_the_deb_names_what_it_needs_and_runs_the_main_job(installed):
    (deb,) = installed.folder.glob("packages/*.deb")
    depends = installed.run("dpkg-deb", "--field", deb, "Depends")
    for package in "openmpi-bin", "libhdf5", "libjson-c", "libdeflate", "libzstd", "libmurmurhash":
        assert package in depends
    assert "Inst sketchfold" in installed.run("apt-get", "install", "--simulate", deb)
    installed.run("dpkg-deb", "--extract", deb, "deb")
    installed.check_main_job(installed.folder / "deb/usr/bin/sketchfold")


def complete(installed, *words):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _sketchfold "$1"; echo "${COMPREPLY[@]}"'
    completion = installed.prefix / "share/bash-completion/completions/sketchfold"
    return installed.run("bash", "-c", script, completion, "sketchfold", *words).split()


def test_the_manual_and_the_completion_know_every_option(installed):
    manual = installed.run("groff", "-man", "-Tascii", "-P-cbou", installed.prefix / "share/man/man1/sketchfold.1")
    assert complete(installed, "s") == ["scan", "show", "set"]
    assert complete(installed, "filter", "") == ["build", "probe"]
    assert complete(installed, "scan", "--sketch", "kll") == ["kll", "kll-top", "kll-gk"]
    assert complete(installed, "filter", "build", "--sketch", "=", "c") == ["cuckoo", "cascade", "chaotic"]
    program = (installed.prefix / "bin/sketchfold").read_bytes()
    variables = set(re.findall(rb"SKETCHFOLD_[A-Z]+", program))
    assert variables and all(variable.decode() in manual.split("\nENVIRONMENT\n")[1] for variable in variables)
    for call in ["scan"], ["merge"], ["filter", "probe"]:
        options = re.findall(r"^  (?:-., |    )(--[\w-]+)", installed.run("sketchfold", *call, "--help"), re.M)
        assert len(options) > 3 and complete(installed, *call, "file", "--") == options
        section = manual.split(f"\n   {' '.join(call)}\n")[1]
        assert all(option in section for option in options)


def test_the_library_stands_alone(installed):
    library = installed.prefix / "lib/libsketchfold.so"
    assert not re.search("mpi|hdf5|json", installed.run("ldd", library))
    symbols = installed.run("nm", "-D", "--defined-only", library, library.with_name("libsketchfold-mpi.so"))
    headers = "".join(path.read_text() for path in installed.prefix.glob("include/sketchfold/*.h"))
    declared = set(re.findall(r"^SF_API [^(]*\b(sf_\w+)\(", headers, re.M))
    assert set(re.findall(r"^\w+ \w (\S+)$", symbols, re.M)) == declared


def check_simulation(installed, program, saved):
    installed.run("mpirun", "-n", 3, program, saved)
    (column,) = json.loads(installed.run("sketchfold", "show", saved, "--quantiles=0.5", "--format=json"))["columns"]
    assert (column["name"], column["rows"]) == ("energy", 3000000)
    assert column["quantiles"]["items"][0]["value"] == pytest.approx(0.5, abs=0.005)


def test_the_example_builds_with_pkg_config(installed):
    flags = installed.run("pkg-config", "--cflags", "--libs", "sketchfold-mpi").split()
    example = installed.prefix / "share/doc/sketchfold/examples/simulation.c"
    installed.run("mpicc", example, *flags, f"-Wl,-rpath,{installed.prefix}/lib", "-o", "simulation")
    check_simulation(installed, "./simulation", "by-pkg-config.sk")


def test_the_example_and_cpp_build_with_cmake(installed):
    project = shutil.copytree(installed.prefix / "share/doc/sketchfold/examples", installed.folder / "user")
    (project / "CMakeLists.txt").write_text(CMAKE_PROJECT)
    (project / "plain.cpp").write_text(CPP_PROGRAM)
    installed.run("cmake", "-S", "user", "-B", "user/build", f"-DCMAKE_PREFIX_PATH={installed.prefix}")
    installed.run("cmake", "--build", "user/build")
    check_simulation(installed, "user/build/simulation", "by-cmake.sk")
    assert float(installed.run("user/build/plain")) == pytest.approx(3000000, rel=0.04)
