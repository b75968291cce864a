"""The library, cross-compiled without MPI or HDF5, passes the sketches' tests under qemu."""

PACKAGES = ["libcunit1", "libcunit1-dev", "libmurmurhash2", "libmurmurhash-dev", "libxxhash-dev"]


def unpack_libraries(workshop):
    """Debian's arm64 packages, fetched with a state folder of their own so that the system stays as it is."""
    state = workshop.folder / "apt"
    (state / "lists/partial").mkdir(parents=True)
    (state / "status").touch()
    apt = ["apt-get", "-qq", "-oAPT::Architecture=arm64", "-oAPT::Architectures=arm64", f"-oDir::State={state}",
           f"-oDir::State::status={state}/status", f"-oDir::Cache={state}"]
    workshop.run(*apt, "update")
    workshop.run(*apt, "download", *PACKAGES, cwd=state)
    for deb in state.glob("*.deb"):
        workshop.run("dpkg-deb", "--extract", deb, "arm64")
    return workshop.folder / "arm64"


def test_the_sketches_pass_their_tests(workshop):
    root = unpack_libraries(workshop)
    libraries = root / "usr/lib/aarch64-linux-gnu"
    workshop.env.update(PKG_CONFIG_LIBDIR=f"{libraries}/pkgconfig", PKG_CONFIG_SYSROOT_DIR=str(root),
                        QEMU_LD_PREFIX="/usr/aarch64-linux-gnu")
    workshop.build("-DSKETCHFOLD_PROGRAM=OFF", "-DSKETCHFOLD_TESTS=ON", "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON",
                   "-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64",
                   "-DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc", "-DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64",
                   f"-DCMAKE_FIND_ROOT_PATH={root}")
    assert "aarch64" in workshop.run("file", "-L", "build/libsketchfold.so")
    assert "100% tests passed" in workshop.run("ctest", "--output-on-failure", cwd="build")
