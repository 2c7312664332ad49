"""The manual's pages and their snippets."""

import re

from tests.tools import REPOSITORY

README = REPOSITORY / "README.md"
PAGES = [README, *sorted((REPOSITORY / "docs").glob("*.md"))]


def snippets(language, pages=PAGES):
    """By page and number, such as "README-0"."""
    return {
        f"{page.stem}-{number}": snippet
        for page in pages
        for number, snippet in enumerate(re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text()))
    }
