"""Columns pair by their axes, and --over answers for each cell, whatever the storage, the ranks and the memory."""
import signal

import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from test_checkpoint import interrupt

NAMES = ["t", "z", "y", "x"]


def write(path, axes, chunks=None, gzip=False, **variables):
    """`axes` gives each dimension's coordinate, and a variable is its dimensions and its values."""
    with netCDF4.Dataset(path, "w") as file:
        for name, places in axes.items():
            file.createDimension(name, len(places))
            file.createVariable(name, places.dtype, (name,))[:] = places
        for name, (dims, values) in variables.items():
            sizes = [min(chunks[dim], len(axes[dim])) for dim in dims] if chunks else None
            file.createVariable(name, values.dtype, dims, chunksizes=sizes, zlib=bool(gzip and chunks), complevel=1,
                                fill_value=-99)[:] = values


def random_shape(dice):
    rank = dice.integers(2, 5)
    names = ["t", *dice.choice(NAMES[1:], rank - 1, replace=False)]
    lengths = dict(zip(names, dice.choice([1, 2, 3, 7, 33, 70], rank)))
    lengths[dice.choice(names)] *= dice.choice([1, 5, 40])
    while np.prod(list(lengths.values())) > 150_000:
        lengths[max(lengths, key=lengths.get)] //= 2
    return {name: int(lengths[name]) for name in dice.permutation(names)}


def random_archive(folder, dice):
    """Writes files that follow one another along t, and a mask beside them. Gives every row of them as a table."""
    shape = random_shape(dice)
    dims, others = tuple(shape), [name for name in shape if name != "t"]
    axes = {name: np.arange(length, dtype="i4") * 2 for name, length in shape.items()}
    mask_dims = tuple(dice.permutation(others)[:dice.integers(1, len(others) + 1)])
    mask = dice.integers(0, 3, [shape[name] for name in mask_dims], "i2")
    write(folder / "mask.nc", {name: axes[name] for name in others}, mask=(mask_dims, mask))
    tables = []
    for number in range(dice.integers(1, 4)):
        axes["t"] = axes["t"] + 2 * shape["t"] * (number > 0)
        values = dice.integers(-50, 50, list(shape.values())).astype(dice.choice(["f4", "f4", "f8", "i2"]))
        values[dice.random(values.shape) < 0.05] = -99
        beside_dims = tuple(dice.permutation(dims)) if dice.random() < 0.3 else dims
        beside = dice.integers(0, 4, [shape[name] for name in beside_dims], "i4")
        chunks = {name: int(dice.choice([1, 2, 5, 16, 10**6])) for name in dims} if dice.random() < 0.7 else None
        while chunks and np.prod([-(-shape[name] // chunks[name]) for name in dims]) > 500:
            chunks[dice.choice(dims)] *= 3
        write(folder / f"part{number}.nc", axes, chunks, dice.random() < 0.5, v=(dims, values), w=(beside_dims, beside))
        places = dict(zip(dims, (index.ravel() for index in np.indices(values.shape))))
        tables.append(pd.DataFrame({
            **{name: axes[name][places[name]] for name in dims},
            "v": np.where(values == -99, np.nan, values).ravel(),
            "w": beside[tuple(places[name] for name in beside_dims)],
            "mask": mask[tuple(places[name] for name in mask_dims)]}))
    return dims, pd.concat(tables, ignore_index=True)


def check_random_question(sf, seed):
    dice = np.random.default_rng(seed)
    dims, rows = random_archive(sf.folder, dice)
    a, b = dice.choice(dims, 2)
    middle = int(rows[a].median())
    words = ["scan", "part*.nc", "-c", "v", "--with", "mask.nc", "--stats"]

    kept = [name for name in dims if name != "t" and dice.random() < 0.7] if dice.random() < 0.8 else None
    if kept is not None:
        words += ["--over", ",".join(name for name in dims if name not in kept)]
        words += ["--memory", "1M"] * (dice.random() < 0.4)
    places = {name: rows[name].unique() for name in kept or []}
    conditions = [(f"{a} >= {middle}", a), (f"{b} % 6 != 2", b), ("mask > 0", None), ("w != 1", None),
                  (f"mask = 1 or t < {int(rows.t.median())}", None), (f"w + mask + {a} % 3 > 2", None)]
    for condition, axis in (conditions[i] for i in np.flatnonzero(dice.random(len(conditions)) < 0.25)):
        words += ["--where", condition]
        rows = rows.query(condition.replace(" = ", " == "))
        if axis in places:
            places[axis] = pd.DataFrame({axis: places[axis]}).query(condition)[axis].values
    keys = [key for key in ("t % 3", "mask", "w") if dice.random() < 0.2]
    words += ["--group-by", ",".join(keys)] * bool(keys)
    weight = dice.choice(["1", "1", f"{b} / 4 + 1", "w * (mask + 1) + 1"])
    words += ["--weight", weight] * (weight != "1") + ["--balance"] * (dice.random() < 0.2)
    ranks = dice.choice([0, 0, 0, 2, 3])

    weights = rows.eval(weight) * rows.v.notna()
    by = [rows.eval(key) for key in keys] + [rows[name] for name in places] or [np.zeros(len(rows))]
    groups = rows.assign(product=rows.v * weights).groupby(by)
    table = pd.concat([groups.size(), groups.v.count(), groups.v.max().fillna(0), groups["product"].sum()], axis=1)
    expected = {(key if isinstance(key, tuple) else (key,))[:len(keys) + len(places)]: found
                for key, found in zip(table.index, table.values.tolist())}
    found = {}
    entries = sf.json(*words, ranks=ranks)["columns"]
    for entry in entries:
        group = entry.get("group", [])
        if entry["rows"]:
            found[tuple(group) if isinstance(group, list) else (group,)] = [
                entry["rows"], entry["rows"] - entry["missing"], entry["max"] or 0, entry["stats"]["sum"] or 0]
    assert found == expected, (words, ranks)
    assert list(found) == sorted(found)
    if not keys:
        assert len(entries) == np.prod([len(each) for each in places.values()]), words


@pytest.mark.parametrize("seed", range(16))
def test_random_questions_of_random_archives(sf, seed):
    check_random_question(sf, seed)


@pytest.mark.parametrize("shape, other, pairs", [
    ((6, 3), (6,), True), ((6, 3), (6, 1), True), ((6, 3), (1, 3), True), ((6,), (1, 6), True), ((6, 3), (), True),
    ((2, 3, 4), (2, 3), True), ((6, 3), (3,), False), ((2, 3), (3, 2), False), ((3, 3), (3,), False),
    ((6, 3), (18,), False)])
def test_shapes_without_names(sf, tmp_path, shape, other, pairs):
    values, flags = np.arange(np.prod(shape)).reshape(shape), np.arange(np.prod(other, dtype=int)).reshape(other) % 2
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["x"], file["flag"] = values, flags
    words = "scan", "a.h5", "-c", "x", "--where", "flag = 0", "--stats"
    if not pairs:
        assert "/x has the shape " + " x ".join(map(str, shape)) in sf.error(*words)
        return
    flags = flags.reshape(shape if flags.size == values.size else other + (1,) * (len(shape) - len(other)))
    assert sf.column(*words)["stats"]["sum"] == (values * (flags == 0)).sum()


def test_axes_of_one_length_and_other_names_do_not_pair(sf, tmp_path):
    square = np.ones((2, 2), "i4")
    write(tmp_path / "a.nc", {name: np.arange(2) for name in "tyx"}, v=(("t", "y"), square), w=(("t", "x"), square))
    assert "t 2 x y 2 but /w has t 2 x x 2" in sf.error("scan", "a.nc", "-c", "v", "--weight", "w")
    assert "no axis 'x'" in sf.error("scan", "a.nc", "-c", "v", "--over", "x")


def test_a_mask_on_another_grid_is_refused(sf, tmp_path):
    write(tmp_path / "a.nc", {"t": np.arange(2), "y": np.arange(3.0)}, v=(("t", "y"), np.ones((2, 3))))
    write(tmp_path / "mask.nc", {"y": np.arange(3.0)[::-1]}, land=(("y",), np.int32([1, 0, 0])))
    assert "the grids differ along y" in sf.error("scan", "a.nc", "-c", "v", "--with", "mask.nc", "--where", "land = 1")


@pytest.mark.parametrize("chunks", [None, (70_000, 2)])
def test_a_long_column_is_repeated_a_window_at_a_time(sf, tmp_path, chunks):
    rows = np.arange(1_300_000)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("xyz", data=(rows[:, None] % 100 + [0, 1, 2]).astype("i1"), chunks=chunks)
        file["id"] = rows.astype("i4")
    entries = sf.json("scan", "a.h5", "-c", "xyz", "--where", "id % 7 = 3", "--weight", "id % 5", "--over", 0)
    rows = rows[rows % 7 == 3]
    assert [e["stats"]["sum"] for e in entries["columns"]] == [((rows % 100 + i) * (rows % 5)).sum() for i in range(3)]


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Three files of 100 days, in compressed tiles of 10 days by 30 x 30 cells."""
    folder = tmp_path_factory.mktemp("archive")
    values = np.random.default_rng(1).integers(0, 1000, (300, 120, 150)).astype("f4")
    for year in range(3):
        days = np.arange(100 * year, 100 * year + 100)
        write(folder / f"{year}.nc", {"t": days, "y": np.arange(120), "x": np.arange(150)}, {"t": 20, "y": 30, "x": 30},
              True, v=(("t", "y", "x"), values[days]))
    return folder / "?.nc", values


def test_a_condition_on_coordinates_skips_chunks_and_files(sf, archive):
    files, values = archive
    whole = sf.json("scan", files, "-c", "v", "--stats")["job"]["bytes_read"]
    part = sf.json("scan", files, "-c", "v", "--stats", "--where", "t between 120 and 159 and y < 30 and x % 120 < 30")
    assert part["columns"][0]["stats"]["sum"] == values[120:160, :30, np.r_[:30, 120:150]].sum(dtype="f8")
    assert part["job"]["bytes_read"] < whole * 1.2 * (2 / 15) * (1 / 4) * (2 / 5)


def answers(sf, *words, ranks=0):
    done = sf.run(*words, "--answers", "out.nc", ranks=ranks)
    assert done.returncode == 0, done.stderr
    with netCDF4.Dataset(sf.folder / "out.nc") as file:
        return {name: variable[:] for name, variable in file.variables.items()}, done.stderr


def test_ranks_that_take_their_own_cells_send_none(sf, archive):
    job = sf.json("scan", archive[0], "-c", "v", "--over", "t", "--stats", "--answers", "out.nc", ranks=2)["job"]
    assert job["merge_rounds"] == 0 and job["bytes_sent"] < 20_000


@pytest.mark.parametrize("ranks, keys", [(0, []), (3, []), (2, ["--group-by", "t % 3"])])
def test_cells_that_do_not_fit_take_more_passes(sf, archive, ranks, keys):
    files, values = archive
    found, said = answers(sf, "scan", files, "-c", "v", "--over", "t", "--quantiles", 0.5, "--memory", "8M", *keys,
                          *["-o", "cells.sk"] * bool(ranks), ranks=ranks)
    assert "18000 cells do not fit" in said
    values = values.reshape(100, 3, 120, 150) if keys else values
    assert (found["v_quantile"][0] == np.quantile(values, 0.5, 0, method="inverted_cdf")).all()
    if ranks:
        assert (answers(sf, "show", "cells.sk", "--quantiles", 0.5)[0]["v_quantile"] == found["v_quantile"]).all()


@pytest.mark.parametrize("memory, ranks, later_ranks", [("1G", 2, 0), ("8M", 0, 2)])
def test_cells_resume_from_a_checkpoint(sf, archive, memory, ranks, later_ranks):
    files, values = archive
    words = "scan", files, "-c", "v", "--over", "t", "--stats"
    assert interrupt(sf, (*words, "--memory", memory), signal.SIGUSR1, ranks, delay=0.05)[0] == 75
    found, said = answers(sf, *words, "--checkpoint", "saved", ranks=later_ranks)
    assert "resuming" in said and (found["v_sum"] == values.sum(0)).all() and (found["v_rows"] == 300).all()
    assert list((sf.folder / "saved").iterdir()) == []


@pytest.mark.parametrize("seed", range(8))
def test_a_sparse_matrix_answers_as_the_dense_one(sf, tmp_path, seed):
    dice = np.random.default_rng(seed)
    shape = dice.choice([40, 700, 3000]), dice.choice([1, 31, 90])
    dense = (dice.integers(1, 9, shape) * (dice.random(shape) < dice.choice([0, 0.1, 0.1, 1]))).astype("f4")
    with h5py.File(tmp_path / "a.h5ad", "w") as file:
        file.attrs["encoding-type"] = "anndata"
        file["layers/dense"] = dense
        file["obs/kind"], file["var/even"] = dice.integers(0, 3, shape[0]), np.arange(shape[1]) % 2
        for name, matrix in ("X", scipy.sparse.csr_matrix(dense)), ("layers/csc", scipy.sparse.csc_matrix(dense)):
            file.create_group(name).attrs.update({"encoding-type": f"{matrix.format}_matrix", "shape": shape})
            for part in "data", "indices", "indptr":
                file[f"{name}/{part}"] = getattr(matrix, part)
        for table, column in ("obs", "kind"), ("var", "even"):
            file[f"{table}/index"] = np.arange(len(file[table][column]))
            file[table].attrs.update({"encoding-type": "dataframe", "_index": "index"})
    words = [*[["--over", "obs"], ["--over", "var"], []][seed % 3], "--stats"]
    for option in (["--group-by", "/obs/kind"], ["--group-by", "/var/even"], ["--where", "/obs/kind > 0"],
                   ["--where", "/var/index % 3 > 0"], ["--where", "x != 3"], ["--missing", "0"]):
        words += option * (dice.random() < 0.4 and not ("--missing" in option and len(words) > 3))

    def facts(matrix, ranks=0):
        entries = sf.json("scan", "a.h5ad", "--let", f"x = {matrix}", "-c", "x", *words, ranks=ranks)["columns"]
        return [(e.get("group"), e["rows"], e["missing"], e["max"], e["stats"]["sum"]) for e in entries]

    assert facts("/X", seed % 2 * 2) == facts("/layers/csc") == facts("/layers/dense"), words
