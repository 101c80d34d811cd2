"""The manual's glossary, which the pages link their terms to."""

from functools import cache
from itertools import pairwise
from pathlib import Path

from fastapi import APIRouter, Request, Response
from markdown_it import MarkdownIt
from markupsafe import Markup

from earwitness.web.rendering import render
from earwitness.web.wording import anchor

router = APIRouter()
_IN_WHEEL = Path(__file__).resolve().parents[1] / "glossary.md"
SOURCE = _IN_WHEEL if _IN_WHEEL.is_file() else _IN_WHEEL.parents[3] / "docs" / "glossary.md"


@router.get("/glossary")
def show_glossary(request: Request) -> Response:
    return render(request, "glossary", text=_text())


@cache
def _text() -> Markup:
    markdown = MarkdownIt(options_update={"html": False})
    tokens = markdown.parse(SOURCE.read_text("utf-8"))
    for token, following in pairwise(tokens):
        if token.type == "heading_open":
            token.attrSet("id", anchor(following.content))
    return Markup(markdown.renderer.render(tokens, markdown.options, {}))
