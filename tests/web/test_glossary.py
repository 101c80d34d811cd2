import re
from pathlib import Path

from earwitness import web
from earwitness.web.wording import anchor
from tests.web.reading import read

LINKED = re.compile(r'"([^"]+)" \| term(?!\()|\| term\("([^"]+)"\)')


def test_every_term_that_a_page_links_is_in_the_glossary(site):
    glossary, templates = read(site.http, "/glossary"), Path(web.__file__).parent.rglob("*.html")
    terms = {
        anchor(one or other) for file in templates for one, other in LINKED.findall(file.read_text("utf-8"))
    }
    inner = {link[1:] for link in glossary.values("href") if link.startswith("#")}
    assert "hit-rate" in terms and terms | inner <= set(glossary.values("id"))
    assert all(link.startswith(("#", "/")) for link in glossary.values("href"))
