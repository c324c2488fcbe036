"""The docs name only what exists, and leave no option out."""

import re
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[3]


def test_every_test_that_the_docs_name_exists():
    known = {word for file in (REPOSITORY / "tests/e2e").rglob("*.py")
             for word in re.findall(r"^def (test_\w+)", file.read_text(), re.M)}
    named = {name for page in (REPOSITORY / "docs").rglob("*.md")
             for name in re.findall(r"`(test_\w+)`", page.read_text())}
    assert named and not named - known


def test_every_unit_test_that_the_security_pages_name_exists():
    known = {name for file in (REPOSITORY / "tests/unit").rglob("*.cc")
             for pair in re.findall(r"^TEST\w*\((\w+),\s*(\w+)\)", file.read_text(), re.M)
             for name in pair}
    # Three words or more, which no key or type on those pages has.
    named = {name for page in (REPOSITORY / "docs/security").glob("*.md")
             for name in re.findall(r"`((?:[A-Z]+[a-z0-9]+){3,}[A-Z]*)`", page.read_text())}
    assert named and not named - known


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def test_every_link_and_source_path_in_the_docs_leads_somewhere():
    broken = []
    for page in [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/**/*.md")]:
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or anchor and anchor not in anchors(target):
                broken.append(f"{page.name}: {path}#{anchor}")
        paths = re.findall(r"`((?:src|tests|bench|scripts|packaging)/[\w./-]*)`", prose(page))
        broken += [f"{page.name}: {path}" for path in paths if not (REPOSITORY / path).exists()]
    assert broken == []


def test_the_trusted_core_is_as_large_as_the_security_model_says():
    def lines_in(folders):
        return sum(file.read_text().count("\n") for folder in re.findall("`(.*?)`", folders)
                   for file in (REPOSITORY / "src" / folder).rglob("*")
                   if file.suffix in (".cc", ".h"))

    page = (REPOSITORY / "docs/security/security-model.md").read_text()
    rows = re.findall(r"\| (`[^|]*`) \| ([\d,]+) \|$", page, re.M)
    assert rows
    for cell, stated in rows:
        folders, _, left_out = cell.partition(" less ")
        found = lines_in(folders) - lines_in(left_out)
        assert abs(int(stated.replace(",", "")) - found) < found / 10, (cell, found)


def test_the_index_lists_every_page():
    docs = REPOSITORY / "docs"
    listed = set(re.findall(r"\]\(([\w/-]+\.md)\)", (docs / "README.md").read_text()))
    assert listed == {str(page.relative_to(docs)) for page in docs.glob("*/*.md")}


def test_every_command_and_option_is_in_the_manual(user):
    manual = (REPOSITORY / "docs/reference/commands.md").read_text()
    for command in re.findall(r"^  (\w+) ", user.redoubt("--help").stdout, re.M):
        assert re.search(rf"(`|redoubt ){command}\b", manual), command
        options = re.findall(r"^  (--[\w-]+)", user.redoubt(command, "--help").stdout, re.M)
        assert [option for option in options if option not in manual] == []
