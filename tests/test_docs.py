"""Runs the examples in the README and in docs/, in a folder that holds the demo.

`python` blocks of one page run in order, as one program. In a `console` block each ``$ grainwise`` line runs, and each
line shown after it must appear in its output; ``...`` stands for lines left out. A `yaml` block that starts with a
comment such as ``# shop.yaml`` is saved under that name, as is a `csv` block that follows its own name and a colon.
Blocks in any other language, such as `sh`, are not run. The README's commands each get a process of their own.
"""

import os
import re
import shlex

import pytest

from grainwise.demo import write_demo
from tests.support import ROOT, cli, cli_inside

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]


def shows(output, line):
    """A number must be there whole: "7" is not shown by "17", "-7" or "7.5"."""
    start = r"(?<![\d.-])" if line[:1].isdigit() else ""
    end = r"(?!\.?\d)" if line[-1:].isdigit() else ""
    return line == "..." or re.search(start + re.escape(line) + end, output)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    write_demo(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OUTPUT_DIR", os.fspath(tmp_path / "workspaces"))
    names = {}
    for name, rows in re.findall(r"`([\w/]+\.csv)`:\n\n```csv\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(rows, encoding="utf-8")
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(compile(block, page.name, "exec"), names)
        elif language == "yaml" and (named := re.match(r"# ([\w./-]+\.yaml)\n", block)):
            (tmp_path / named[1]).parent.mkdir(exist_ok=True)
            (tmp_path / named[1]).write_text(block, encoding="utf-8")
        elif language == "console":
            for step in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
                command, *shown = step.splitlines()
                program, *args = shlex.split(command)
                done = cli(*args) if page.name == "README.md" else cli_inside(*args)
                assert program == "grainwise"
                assert shown or done.returncode == 0, done.stderr
                for line in shown:
                    assert shows(done.stdout + done.stderr, line.strip()), f"{line}\n\n{done.stdout}{done.stderr}"


def test_links_to_sections_lead_somewhere():
    for page in PAGES:
        for file, section in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", page.read_text(encoding="utf-8")):
            headings = re.findall(r"^#+ (.+)", (page.parent / (file or page.name)).read_text(encoding="utf-8"), re.M)
            assert section in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], page


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    names = [page.relative_to(ROOT).as_posix() for page in PAGES if page.name != "README.md"]
    assert [name for name in names if f"({name})" not in readme] == []
