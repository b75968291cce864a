"""What a scan found in each column, in a form that compares with what NumPy finds."""
from collections import Counter

import h5py
import numpy as np


def through_library():
    """Options for a dataset that only HDF5 itself decodes: n-bit, then gzip."""
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_filter(h5py.h5z.FILTER_NBIT, h5py.h5z.FLAG_OPTIONAL)
    return dict(dcpl=creation, compression="gzip")


def scanned(sf, *words, **options):
    """For each column, how often each value occurs, with None for missing. Exact up to 256 distinct values."""
    found = {}
    for column in sf.json("scan", *words, "--top", 256, **options)["columns"]:
        counts = Counter({item["value"]: item["estimate"] for item in column["top"]["items"]})
        found[column["name"]] = counts + Counter({None: column["missing"]})
        assert sum(found[column["name"]].values()) == column["rows"]
    return found


def scanned_one(sf, *words, **options):
    (counts,) = scanned(sf, *words, **options).values()
    return counts


def counted(values):
    if isinstance(values, np.ndarray):
        values = values.ravel().tolist()
    return Counter(v.decode() if isinstance(v, bytes) else v if v == v else None for v in values)


def listed(sf, *words, **options):
    return {column["selector"]: column for column in sf.json("ls", *words, **options)["columns"]}
