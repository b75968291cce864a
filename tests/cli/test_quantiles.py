"""Every quantile sketch through scan, merge and show, against NumPy."""
import numpy as np
import pytest

SKETCHES = "tails kll kll-top kll-gk mrl low-discrepancy gk felber-ostrovsky sample t-digest".split()


@pytest.mark.parametrize("sketch", SKETCHES)
def test_saved_scans_of_two_types_merge_within_the_error(sf, sketch):
    random = np.random.default_rng(5)
    days = [np.sort(random.integers(-50_000, 10_000, 200_000)), random.lognormal(8, 1, 300_000)]
    for day, values in enumerate(days):
        np.save(sf.folder / f"{day}.npy", values)
        sf.text("scan", f"{day}.npy", "--sketch", sketch, "--error", 0.02, "-o", f"{day}.sk", ranks=3 * day)
    sf.text("merge", "0.sk", "1.sk", "-o", "both.sk")
    answer = sf.column("show", "both.sk", "--quantiles", "0,0.1,0.5,0.9,1")["quantiles"]

    ordered = np.sort(np.concatenate(days))
    values = [item["value"] for item in answer["items"]]
    assert (answer["sketch"], answer["exact"]) == (sketch, False)
    assert (values[0], values[-1]) == (ordered[0], ordered[-1])
    assert np.searchsorted(ordered, values, "right") / len(ordered) == pytest.approx([0, 0.1, 0.5, 0.9, 1], abs=0.02)
    assert (answer["items"][2]["lower"] is None) == (sketch == "t-digest")
