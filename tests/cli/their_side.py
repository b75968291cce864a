"""Runs under the Python that has Apache DataSketches: makes or reads the images that standard input asks for."""
import json
import sys
from pathlib import Path

import datasketches as ds
import numpy as np

# The class for strings needs no serde; the package's own one for them writes Latin-1.
FREQUENT = {"int64": (ds.frequent_items_sketch, ds.PyLongsSerDe()), "string": (ds.frequent_strings_sketch,),
            "float64": (ds.frequent_items_sketch, ds.PyDoublesSerDe())}
QUANTILES = {("kll", "float64"): ds.kll_doubles_sketch, ("kll", "float32"): ds.kll_floats_sketch,
             ("kll", "int32"): ds.kll_ints_sketch,
             ("t-digest", "float64"): ds.tdigest_double, ("t-digest", "float32"): ds.tdigest_float}


def filled(sketch, file):
    for value in np.load(file).tolist():
        sketch.update(value)
    return sketch


def make(sketch, items, file, form):
    if sketch == "theta":
        return filled(ds.update_theta_sketch(12), file).compact(form != "unordered").serialize(form == "packed")
    if sketch == "hll":
        hll = filled(ds.hll_sketch(12, getattr(ds, form[:5])), file)
        if "union" in form:
            union = ds.hll_union(12)
            union.update(hll)
            union.update(filled(ds.hll_sketch(13, ds.HLL_8), file))
            hll = union.get_result(getattr(ds, form[:5]))
        return hll.serialize_updatable() if "updatable" in form else hll.serialize_compact()
    if sketch == "misra-gries":
        kind, *serde = FREQUENT[items]
        return filled(kind(10), file).serialize(*serde)
    return filled(QUANTILES[sketch, items](200), file).serialize()


def read(sketch, items, file, image):
    """What the image says alone, and after a merge with their own sketch of the file."""
    if sketch in ("theta", "hll"):
        is_theta = sketch == "theta"
        ours = (ds.compact_theta_sketch if is_theta else ds.hll_sketch).deserialize(image)
        union = ds.theta_union(14) if is_theta else ds.hll_union(14)
        union.update(ours)
        union.update(filled(ds.update_theta_sketch(14) if is_theta else ds.hll_sketch(14), file))
        return [ours.get_estimate(), union.get_result().get_estimate()]
    if sketch == "misra-gries":
        kind, *serde = FREQUENT[items]
        ours = kind.deserialize(image, *serde)
        theirs = filled(kind(10), file)
        theirs.merge(ours)
        return [{"weight": s.total_weight, "items": s.get_frequent_items(ds.NO_FALSE_NEGATIVES)}
                for s in (ours, theirs)]
    alone, merged = (QUANTILES[sketch, items].deserialize(image) for _ in range(2))
    merged.merge(filled(QUANTILES[sketch, items](200), file))
    return [{"weight": s.n if sketch == "kll" else s.get_total_weight(),
             "quantiles": [] if s.is_empty() else [s.get_min_value(), s.get_quantile(0.5), s.get_max_value()]}
            for s in (alone, filled(merged, file))]


def serve(sketch, items, file, image, form=None):
    if form is None:
        return read(sketch, items, file, Path(image).read_bytes())
    return Path(image).write_bytes(make(sketch, items, file, form))


if __name__ == "__main__":
    json.dump([serve(*request) for request in json.load(sys.stdin)], sys.stdout)
