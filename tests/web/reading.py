"""A page's elements and text, without a browser."""

from html.parser import HTMLParser
from urllib.parse import urldefrag, urljoin


class Page(HTMLParser):
    def __init__(self, reply):
        super().__init__()
        self.address, self.elements, self.texts, self.unlabelled = str(reply.url), [], [], []
        self._in_label = False
        self.feed(reply.text)
        self.text = " ".join("".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.elements.append((tag, attributes))
        self._in_label |= tag == "label"
        is_control = tag in ("input", "select", "textarea", "audio") and attributes.get("type") != "hidden"
        if is_control and not self._in_label and "aria-label" not in attributes:
            self.unlabelled.append(attributes)

    def handle_endtag(self, tag):
        self._in_label &= tag != "label"

    def handle_data(self, data):
        self.texts.append(data)

    def values(self, name):
        return [attributes[name] for _, attributes in self.elements if name in attributes]

    def links(self):
        return [
            urldefrag(urljoin(self.address, link)).url for link in self.values("href") + self.values("src")
        ]


def home(project):
    return project.prefix.removeprefix("/v1")


def read(http, address, expect=200, **options):
    reply = http.get(address, **options)
    assert reply.status_code == expect, (address, reply.text)
    assert reply.headers["content-type"].startswith("text/html")
    assert "default-src 'none'" in reply.headers["content-security-policy"]
    return Page(reply)
