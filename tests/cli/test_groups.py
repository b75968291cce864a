"""Many groups and cells: merged by range on several processes, saved, and resumed."""
from collections import Counter

import h5py
import numpy as np
import pytest


def write(sf, name, **columns):
    with h5py.File(sf.folder / name, "w") as f:
        for key, values in columns.items():
            f[key] = values


def facts(answer):
    return [(c["group"], c["rows"], c["min"], c["max"], c["distinct"]["estimate"]) for c in answer["columns"]]


@pytest.mark.parametrize("as_key", [lambda g: g, lambda g: g * 7919 - 10**7, lambda g: np.char.mod(b"k%05d", g)],
                         ids=["dense", "sparse", "text"])
def test_each_process_finishes_a_range_of_the_groups(sf, as_key):
    rng = np.random.default_rng(1)
    g = (rng.random(150_000) ** 3 * 6000).astype("i8")
    g[:50_000].sort()  # so that some groups lie on one process only
    x = rng.integers(0, 200, len(g)).astype("u8") + np.uint64(2**63)
    write(sf, "a.h5", g=as_key(g), x=x)
    keys, rows = np.unique(g, return_counts=True)
    values = np.split(x[np.argsort(g)], np.cumsum(rows)[:-1])
    names = [key.decode() if isinstance(key, bytes) else key for key in as_key(keys).tolist()]
    expected = [(name, len(v), int(v.min()), int(v.max()), len(set(v.tolist()))) for name, v in zip(names, values)]
    answer = sf.json("scan", "a.h5", "-c", "/x", "--group-by", "/g", "--distinct", "-o", "a.sk", ranks=4)
    assert facts(answer) == expected
    assert facts(sf.json("show", "a.sk")) == expected


def test_groups_of_several_types_meet_before_any_is_finished(sf):
    g = np.arange(3000) % 1000
    write(sf, "small.h5", g=g, x=np.full(3000, 5, "i8"))
    write(sf, "large.h5", g=g // 2, x=np.full(3000, 2**63, "u8"))
    write(sf, "negative.h5", g=g + 1000, x=np.full(3000, -1, "i8"))
    words = "-c", "/x", "--group-by", "/g", "--distinct"
    found = facts(sf.json("scan", "small.h5", "large.h5", *words, ranks=2))
    assert (found[0], found[-1]) == ((0, 9, 5, 2**63, 2), (999, 3, 5, 5, 1))
    write(sf, "odd.h5", g=g, x=np.full(3000, 2**63 + 1, "u8"))
    assert "would change the integer" in sf.error("scan", "odd.h5", "negative.h5", *words, ranks=2)


def test_the_bytes_sent_for_a_group_do_not_grow_with_its_rows(sf):
    rng = np.random.default_rng(2)
    sent = []
    for rows in 600_000, 2_400_000:
        write(sf, "a.h5", g=rng.integers(0, 300, rows, "i2"), x=rng.random(rows))
        answer = sf.json("scan", "a.h5", "-c", "/x", "--group-by", "/g", "--quantiles", 0.5, ranks=2)
        sent.append(answer["job"]["bytes_sent"])
    assert max(sent) < 300 * 12_000 and sent[1] < 1.2 * sent[0]


def test_the_budget_also_holds_for_the_groups_that_the_merge_brings(sf):
    """Each process has every group, in 2 MB; the pages that it holds for the merge pass the budget."""
    g = np.tile(np.arange(2000, dtype="i2"), 500)
    write(sf, "a.h5", g=g, x=np.random.default_rng(3).random(len(g)))
    words = "scan", "a.h5", "-c", "/x", "--group-by", "/g", "--distinct", "--memory"
    assert len(sf.json(*words, "6M", ranks=4)["columns"]) == 2000
    assert "--memory" in sf.error(*words, "3M", ranks=4)


def test_the_processes_of_a_host_share_out_the_cells_of_compressed_maps(sf):
    steps, cells = 1500, 9001
    x = np.random.default_rng(4).integers(0, 4000, (steps, cells)).astype("f4")
    x[:, 77] = np.nan
    with h5py.File(sf.folder / "a.h5", "w") as f:
        f.create_dataset("x", data=x, chunks=(1, cells), compression="gzip", compression_opts=1)
    job = sf.json("scan", "a.h5", "-c", "/x", "--over", 0, "--quantiles", 0.9, "--answers", "a.nc", ranks=3)["job"]
    assert job["bytes_sent"] > x.nbytes / 2
    with h5py.File(sf.folder / "a.nc") as f:
        got = {name.removeprefix("x_"): f[name][:].ravel() for name in f if name.startswith("x_")}
    assert (got["rows"] == steps).all() and (got["missing"] == np.isnan(x).sum(0)).all()
    x.sort(axis=0)
    there = np.arange(cells) != 77
    assert ((x[1342] <= got["quantile"]) & (got["quantile"] <= x[1357]) == there).all()
    assert ((got["quantile_lower"] <= x[1349]) & (x[1349] <= got["quantile_upper"]) == there).all()


@pytest.mark.parametrize("keys", ["a,b", "b,a,c"])
def test_dense_pairs_of_keys_may_have_holes_and_later_grow(sf, keys):
    random = np.random.default_rng(4)
    columns = {name: random.integers(0, size, 30_000) for name, size in {"a": 7, "b": 20, "c": 3}.items()}
    columns["a"][(columns["a"] == 2) & (columns["b"] == 5)] = 3
    columns["b"][20_000::9] += 6
    columns["a"][25_000::11] = -4
    write(sf, "f.h5", x=np.ones(30_000), **columns)
    answer = sf.json("scan", "f.h5", "-c", "x", "--group-by", keys, "--distinct")
    expected = Counter(zip(*(columns[name].tolist() for name in keys.split(","))))
    assert [(tuple(c["group"]), c["rows"]) for c in answer["columns"]] == sorted(expected.items())
