"""The manual's links lead somewhere, and its names are those of the product."""

import re
from functools import reduce
from typing import get_args

import pytest
from typer.main import get_command

from earwitness.choices import Export
from earwitness.cli import app
from earwitness.client import Client
from earwitness.client.project import Project
from earwitness.client.resource import Resource
from earwitness.formats.options import Format
from earwitness.settings import Settings
from tests.docs.examples import ROOT
from tests.service import in_process

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def named_in(*pages):
    text = "".join(prose(ROOT / "docs/reference" / page) for page in pages)
    return set(re.findall(r"`([^`]+)`", text))


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


@pytest.fixture
def client():
    with Client() as client:
        yield client


def test_every_link_resolves():
    broken = [
        f"{page.relative_to(ROOT)}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_every_page_is_linked_from_another():
    linked = {target for page in PAGES for target, _ in links(page) if target != page}
    assert set(PAGES[2:]) - linked == set()


def test_the_pages_that_the_source_names_exist():
    sources = [file for folder in ("app", "worker", "benchmarks") for file in (ROOT / folder).rglob("*.py")]
    named = {path for file in sources for path in re.findall(r"docs/[\w/-]+\.md", file.read_text())}
    assert named and [path for path in named if not (ROOT / path).exists()] == []


def test_the_reference_names_every_command_export_layout_and_setting():
    assert set(get_command(app).commands) - named_in("commands.md") == set()
    assert set(get_args(Export)) - named_in("exporting.md") == set()
    assert set(get_args(Format)) - named_in("importing.md", "tools.md") == set()
    assert {name.upper() for name in Settings.model_fields} - named_in("deployment.md") == set()


def test_the_reference_names_every_resource_of_the_api(tmp_path):
    with in_process(queues=[], data_dir=tmp_path) as api:
        document = api.http.get("/openapi.json").json()
    paths = [path.replace("/v1/projects/{project}", "P") for path in document["paths"]]
    resources = {re.match(r"(P|/v1)(/[\w-]+)?", path)[0] for path in paths if path.startswith(("P", "/v1"))}
    assert resources - {name.split("/{")[0] for name in named_in("api.md")} == set()


def test_the_reference_lists_the_clients_methods():
    table = dict(re.findall(r"^\| (.*?) \| (.*) \|$", prose(ROOT / "docs/reference/client.md"), re.MULTILINE))
    project = Project(None, "any")
    for name, resource in vars(project).items():
        if isinstance(resource, Resource):
            listed = next((methods for owner, methods in table.items() if f"`.{name}`" in owner), "")
            assert set(re.findall(r"`(\w+)`", listed)) == public(resource) - {"route", "noun"}, name
    assert set(re.findall(r"`(\w+)`", table["`project`"])) == public(Project)


def test_the_guides_name_only_methods_that_the_client_has(client):
    owners = {"client": client, "project": Project(None, "any")}
    text = "".join(prose(page) for page in (ROOT / "docs/guides").iterdir())
    named = re.findall(r"`(client|project)\.([\w.]+)", text)
    assert named and all(callable(reduce(getattr, path.split("."), owners[owner])) for owner, path in named)
