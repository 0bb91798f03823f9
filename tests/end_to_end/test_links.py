"""Every link in the manual leads to a file, and to a heading if it names one."""
import re
import unittest
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
PAGES = [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/**/*.md")]


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """(file, anchor) for each link that stays in the repository."""
    text = re.sub(r"`[^`\n]*`", "code", prose(page))
    return [((page.parent / name).resolve() if name else page, anchor)
            for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", text)]


class Links(unittest.TestCase):
    def test_each_resolves(self):
        broken = [f"{page.relative_to(REPOSITORY)}: {file.name}#{anchor}"
                  for page in PAGES for file, anchor in links(page)
                  if not file.exists() or anchor and anchor not in anchors(file)]
        self.assertFalse(broken, "\n" + "\n".join(broken))

    def test_each_page_can_be_reached_from_the_readme(self):
        reached, waiting = set(), [REPOSITORY / "README.md"]
        while waiting:
            page = waiting.pop()
            if page in PAGES and page not in reached:
                reached.add(page)
                waiting += [file for file, _ in links(page)]
        self.assertEqual(set(PAGES) - reached, set())
