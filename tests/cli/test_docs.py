"""Runs the commands of every ```console block, a page at a time in one shell, and follows the pages' links.

With SKETCHFOLD_REWRITE_DOCS=1, an output that differs and has no "..." is first replaced by what the command printed.
"""
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if page.exists()]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
KILLED_BY_CLOSED_PIPE = 141
# What differs from run to run: times taken, files' dates, and memory.
VARYING = [(r"Took .*", "Took"), (r"\d{4}-\d\d-\d\dT[\d:]{8}Z", "DATE"),
           (r'"(total|plan|scan|mean_scan|merge|peak_memory)": [\d.e+-]+', r"\1")]


def sessions(text):
    """Each command, with the lines that it continues on, and the output shown for it, as matches in the text."""
    session = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)
    for block in re.finditer(r"^```console\n(.*?)^```", text, re.M | re.S):
        yield from session.finditer(text, *block.span(1))


def run_page(sf, text):
    """The exit status and the output of each command. The folder that they run in prints as /data."""
    (program,) = sf.command()
    path = os.pathsep.join([str(Path(program).parent), str(Path(sys.executable).parent), sf.env["PATH"]])
    script = "set -o pipefail\n" + "".join(f"{each[1]}\nprintf '\\0%d\\0' $?\n" for each in sessions(text))
    said = subprocess.run(["bash", "-c", script], cwd=sf.folder, env={**sf.env, "PATH": path}, timeout=300,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          errors="replace").stdout.replace(str(sf.folder), "/data").split("\0")
    return list(zip(map(int, said[1::2]), said[::2]))


def steady(output):
    for pattern, replacement in VARYING:
        output = re.sub(pattern, replacement, output)
    return output


def shows(shown, output):
    """A page may leave the output out, or any lines of it where it has a line of three dots."""
    parts = re.split(r"(?m)^ *\.\.\.\n", steady(shown))
    return not shown or re.fullmatch(r"(?:.*\n)*".join(map(re.escape, parts)), steady(output))


def faults(text, outcomes):
    for each, (status, output) in zip(sessions(text), outcomes):
        command, shown = each.groups()
        refuses = re.search(r"(?m)^sketchfold[ \w-]*: ", shown) and shown.count("\n") == 1
        if status not in ((1, 2, 3, 75) if refuses else (0, KILLED_BY_CLOSED_PIPE)):
            yield f"$ {command}\nexits with {status}:\n{output}"
        elif not shows(shown, output):
            yield f"$ {command}\nprints instead:\n{output}"
    if len(outcomes) != len(list(sessions(text))):
        yield "the shell ended early"


def rewritten(text, outcomes):
    for each, (_, output) in reversed(list(zip(sessions(text), outcomes))):
        if not shows(each[2], output) and "...\n" not in each[2]:
            text = text[:each.start(2)] + output + text[each.end(2):]
    return text


@each_page
def test_commands_print_what_is_shown(sf, page):
    outcomes = run_page(sf, page.read_text())
    for _, output in outcomes:
        sf.skip_if_unsupported(output)
    if os.environ.get("SKETCHFOLD_REWRITE_DOCS"):
        page.write_text(rewritten(page.read_text(), outcomes))
    found = list(faults(page.read_text(), outcomes))
    assert not found, "\n".join(found)


@pytest.mark.parametrize("session, passes", [
    ("$ echo \\\n    a\na\n", True),
    ("$ seq 4\n1\n...\n4\n", True),
    ("$ seq 4\n1\n...\n3\n", False),
    ("$ sketchfold --version\nsketchfold 1\n", False),
    ("$ sketchfold --version\n$ sketchfold nonsense | cat\n$ true\n", False),
    ("$ echo sketchfold: no; false\nsketchfold: no\n", True),
    ("$ echo sketchfold: no\nsketchfold: no\n", False),
])
def test_a_broken_page_is_noticed(sf, session, passes):
    text = f"```console\n{session}```\n"
    assert (not list(faults(text, run_page(sf, text)))) == passes


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)", prose):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)
