"""docs/architecture.md names only what exists, and leaves no folder out."""

import re

from tests.support import ROOT

PACKAGE = ROOT / "src" / "grainwise"
PAGE = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
PATH = re.compile(r"`(\w[\w./-]*(?:/|\.(?:py|js|css|html|sql|yaml|md)))`")


def named(page):
    """Each path on the page. Under a folder's heading, one may start at that folder."""
    for section in re.split(r"^(?=#+ )", page, flags=re.MULTILINE):
        heading = re.match(r"#+ `(.+/)`", section)
        folder = PACKAGE / heading[1] if heading else PACKAGE
        for name in PATH.findall(section):
            if name.startswith("src/"):
                yield ROOT / name
            elif "/" in name and not (folder / name).exists():
                yield PACKAGE / name
            else:
                yield folder / name


def test_each_path_on_the_page_exists():
    assert [path for path in named(PAGE) if not path.exists()] == []


def test_each_folder_of_code_is_on_the_page():
    folders = {path.parent for pattern in ("*.py", "*.js") for path in PACKAGE.rglob(pattern)}
    assert folders - set(named(PAGE)) == set()


def test_a_file_under_the_wrong_heading_is_noticed():
    page = "### `db/`\n`connect.py`, `limits.py`\n### `sql/`\n`connect.py`, `db/connect.py`"
    assert [path for path in named(page) if not path.exists()] == [PACKAGE / "db/limits.py", PACKAGE / "sql/connect.py"]
