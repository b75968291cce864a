"""--answers FILE.html, as Chromium shows it."""
import html
import os
import re
import shutil
import subprocess

import h5py
import matplotlib.image
import numpy as np
import pytest

HOSTILE = "</table><script>document.title='ran'</script><img src=x> & \"q\""


def write(sf, name="a.h5", **columns):
    with h5py.File(sf.folder / name, "w") as file:
        file.update(columns)


def page(sf, *call):
    sf.text(*call, "--answers", "page.html")
    text = (sf.folder / "page.html").read_text()
    assert len(text.encode()) < 2e6 and not re.search(r"<script|<link|https?://|\bnan\b|\binf\b[^<]*\"", text)
    return text


def browse(sf):
    """The document as the browser built it, and its picture."""
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser and "CONDA_PREFIX" in os.environ:
        pytest.skip("conda-forge has no Chromium")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
             "--disable-component-update", "--disable-sync", f"--user-data-dir={sf.folder / 'profile'}",
             *["--no-sandbox"] * (os.geteuid() == 0), "--window-size=1280,900", "--screenshot=page.png", "--dump-dom"]
    done = subprocess.run([browser, *flags, (sf.folder / "page.html").as_uri()], cwd=sf.folder, check=True, text=True,
                          capture_output=True, timeout=120)
    return done.stdout, (matplotlib.image.imread(sf.folder / "page.png")[..., :3] * 255).round()


def where(picture, colour):
    return np.argwhere((picture == colour).all(axis=-1))


def test_columns_are_drawn_and_text_stays_text(sf):
    write(sf, **{"a": np.random.default_rng(1).normal(size=50000), "<b>name": np.array([HOSTILE.encode()] * 3)})
    page(sf, "scan", "a.h5", "-c", "a", "-c", "<b>name")
    document, picture = browse(sf)
    assert not re.search("<(script|img|b)[ >]", document) and HOSTILE in html.unescape(document)
    assert "<title>a.h5</title>" in document and "Quantile curve" in document
    bars = where(picture[:600], (0x6f, 0xa0, 0xd2))
    columns, heights = np.unique(bars[:, 1], return_counts=True)
    assert len(bars) > 10000 and abs(columns[heights.argmax()] - columns.mean()) < 40  # A bell.


def test_two_axes_make_a_map_with_the_first_upwards(sf):
    values = np.zeros((3, 10, 20))
    values[:, 5:, :10] = 1
    write(sf, x=values)
    page(sf, "scan", "a.h5", "--over", 0, "--quantiles", 0.5)
    picture = browse(sf)[1][:, :560]
    high, low = where(picture, (253, 231, 37)), where(picture, (68, 1, 84))
    assert 2.5 < len(low) / len(high) < 3.5 and (high.mean(0) < low.mean(0)).all()


def test_a_million_cells_fit(sf):
    write(sf, x=np.random.default_rng(1).random((1, 1000, 1000), "f4"))
    assert "Each pixel is the mean" in page(sf, "scan", "a.h5", "--over", 0, "--stats")


@pytest.mark.parametrize("columns", [100, 1000])
def test_many_columns_fit(sf, columns):
    random = np.random.default_rng(1)
    write(sf, **{f"{'long/' * 9}{i}": random.lognormal(size=600).round(2) for i in range(columns)})
    assert page(sf, "scan", "a.h5").count("<svg") == 2 * columns


def test_groups_get_small_charts_or_a_line_over_time(sf):
    random = np.random.default_rng(1)
    write(sf, x=random.normal(size=9000), site=np.arange(9000) % 5, day=np.arange(9000) // 10)
    with h5py.File(sf.folder / "a.h5", "a") as file:
        file["day"].attrs["units"] = "days since 2001-01-01"
    assert page(sf, "scan", "a.h5", "-c", "x", "--group-by", "site").count("class=bars") == 5
    line = page(sf, "scan", "a.h5", "-c", "x", "--group-by", "day")
    assert "Median by /day" in line and ">2002-01</text>" in line


@pytest.mark.parametrize("values", [[np.nan], [5.0], [-np.inf, np.inf], [-1.7e308, 1.7e308], [2**64 - 1, 2**64 - 2]])
def test_awkward_values_are_drawn(sf, values):
    write(sf, x=values)
    assert all(-1 < int(number) < 2000 for path in re.findall(r' d="([^"]*)', page(sf, "scan", "a.h5"))
               for number in re.findall(r"-?\d+", path))


def test_a_comparison_draws_both_curves(sf):
    for name, mean in ("a", 0), ("b", 1):
        write(sf, f"{name}.h5", x=np.random.default_rng(mean).normal(mean, size=5000))
        sf.text("scan", f"{name}.h5", "-o", f"{name}.sk")
    text = page(sf, "compare", "a.sk", "b.sk")
    before, after = (np.array(re.findall(r"\d+", re.search(f'class="{style}" d="[^L]*L([^"]*)', text)[1]), int)[1::2]
                     for style in ("line", "line after"))
    assert len(before) > 20 and (after < before).all()
