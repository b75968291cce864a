import h5py
import numpy as np
import pytest


def generate(sf, words, name="out.npy", **options):
    sf.text("generate", *words.split(), "-o", name, **options)
    if name.endswith(".npy"):
        return np.load(sf.folder / name)
    with h5py.File(sf.folder / name) as file:
        return file["data"][:]


def test_every_container_and_rank_count_holds_the_same_values(sf):
    words = "zipf --rows 70001 --keys 500"
    values = generate(sf, words)
    assert (values.dtype, len(values), values.min(), values.max()) == (np.uint64, 70001, 0, 499)
    assert (generate(sf, words, "plain.h5", ranks=3) == values).all()
    assert (generate(sf, words + " --chunk 1000 --gzip 1", "packed.h5") == values).all()
    with h5py.File(sf.folder / "packed.h5") as file:
        assert (file["data"].chunks, file["data"].compression) == ((1000,), "gzip")
    sf.text("generate", *words.split(), "-o", "raw.bin")
    assert (sf.folder / "raw.bin").read_bytes() == values.tobytes()
    assert (generate(sf, words + " --seed 2") != values).any()


@pytest.mark.parametrize("dtype", ["int8", "int16", ">i2", "int32", ">i4", "int64", "float32", ">f4", ">f8", "S4"])
def test_every_type_holds_the_same_keys(sf, dtype):
    values = generate(sf, f"permutation --rows 256 --first -128 --dtype {dtype}")
    assert values.dtype == np.dtype(dtype)
    assert values.astype(int).tolist() == generate(sf, "permutation --rows 256 --first -128").tolist()
    assert sorted(values.astype(int)) == list(range(-128, 128))


def test_keys_and_rows_may_differ(sf):
    assert np.bincount(generate(sf, "permutation --rows 600 --keys 6").astype(int)).tolist() == [100] * 6
    sample = generate(sf, "permutation --rows 600 --keys 1k")
    assert len(set(sample)) == 600 and 900 < sample.max() < 1000
    assert generate(sf, "sequence --rows 5 --keys 3 --first 7").tolist() == [7, 8, 9, 7, 8]
    assert generate(sf, f"sequence --rows 2 --first {2**64 - 2}").tolist() == [2**64 - 2, 2**64 - 1]
    assert len(generate(sf, "permutation --rows 0")) == 0


def test_uniform_values_fill_their_type(sf):
    assert len(set(generate(sf, "uniform --rows 10k --dtype int8"))) == 256
    assert generate(sf, "uniform --rows 1k").max() > 2**63.9
    for dtype in "float32", "float64":
        values = generate(sf, f"uniform --rows 10k --dtype {dtype}")
        assert 0 <= values.min() < 0.01 and 0.99 < values.max() < 1


def test_columns_are_independent_and_set_their_own_values(sf):
    words = "a=uniform b=uniform deep/energy=lognormal:mu=2,dtype=float32 --keys 10 --sigma 0.5 --rows 50k"
    sf.text("generate", *words.split(), "-o", "table.h5")
    with h5py.File(sf.folder / "table.h5") as file:
        assert (file["a"][:] == file["b"][:]).mean() == pytest.approx(0.1, abs=0.01)
        logarithms = np.log(file["deep/energy"][:])
        assert (logarithms.mean(), logarithms.std()) == pytest.approx((2, 0.5), abs=0.01)
    assert generate(sf, "a=sequence b=sequence:first=5,dtype=uint8 --rows 2").tolist() == [(0, 5), (1, 6)]


@pytest.mark.parametrize("words, message", [
    ("zipf", "the rows"),
    ("normal --rows 5", "lognormal"),
    ("zipf zipf --rows 5", "two columns are called data"),
    ("uniform --skew 2 --rows 5", "--skew does not apply to uniform"),
    ("lognormal:keys=5 --rows 5", "lognormal has no keys"),
    ("zipf:size=5 --rows 5", "keys, first"),
    ("sequence --rows 257 --dtype uint8", "uint8 cannot hold 257 keys"),
    ("sequence --rows 5 --first -1 --dtype uint32", "cannot hold"),
    ("zipf --rows 5 --keys 20M --dtype float32", "cannot hold"),
    ("sequence --rows 101 --dtype S2", "cannot hold"),
    ("uniform --rows 5 --first 3", "number of keys"),
    ("lognormal --rows 5 --dtype int32", "float32 or float64"),
    ("lognormal --rows 5 --sigma 20 --dtype float32", "overflow"),
    ("zipf --rows 5 --dtype u8", "uint8"),
    ("zipf --rows 5 --gzip 1", "only HDF5"),
])
def test_a_wrong_call_writes_nothing(sf, words, message):
    assert message in sf.error("generate", *words.split(), "-o", "out.npy", status=2)
    assert not list(sf.folder.iterdir())


def test_a_file_that_cannot_be_written_ends_every_rank(sf):
    assert "nowhere/out.h5" in sf.error("generate", "zipf", "--rows", 5, "-o", "nowhere/out.h5", ranks=2)
