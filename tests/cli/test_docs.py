"""Runs the commands of every ```console block, a page at a time in one shell, and follows the pages' links."""
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if page.exists()]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
KILLED_BY_CLOSED_PIPE = 141


def sessions(text):
    """Each command, with the lines that it continues on, and the output shown for it."""
    for block in re.findall(r"^ *```console\n(.*?)^ *```", text, re.M | re.S):
        yield from re.findall(r"^ *\$ ((?:.*\\\n)*.*)\n((?:(?! *\$ ).*\n)*)", block, re.M)


def script_for(text):
    """A command may be refused only where the page shows the program's message."""
    lines = ["set -o pipefail"]
    for command, output in sessions(text):
        allowed = "0|1|2|75" if re.match(r"\s*sketchfold[ \w-]*: ", output) else f"0|{KILLED_BY_CLOSED_PIPE}"
        lines += [command, f"case $? in {allowed}) ;; *) echo failed: {shlex.quote(command)} >&2; exit 1 ;; esac"]
    return "\n".join(lines)


def run_page(sf, text):
    (program,) = sf.command()
    path = os.pathsep.join([str(Path(program).parent), str(Path(sys.executable).parent), sf.env["PATH"]])
    return subprocess.run(["bash", "-c", script_for(text)], cwd=sf.folder, env={**sf.env, "PATH": path}, timeout=300,
                          stdin=subprocess.DEVNULL, capture_output=True, errors="replace")


@each_page
def test_commands_run(sf, page):
    done = run_page(sf, page.read_text())
    if done.returncode and "has no libmurmurhash" in done.stderr:
        pytest.skip("this page needs a build with libmurmurhash")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("session, passes", [
    ("$ sketchfold \\\n    --version\nsketchfold 1\n", True),
    ("$ sketchfold --version\n$ sketchfold nonsense | cat\n$ true\n", False),
    ("$ sketchfold nonsense\nsketchfold: 'nonsense' is not a command\n", True),
])
def test_a_broken_command_is_noticed(sf, session, passes):
    assert (run_page(sf, f"```console\n{session}```\n").returncode == 0) == passes


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)", prose):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)
