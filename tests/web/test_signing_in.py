from playwright.sync_api import expect

from earwitness.services.projects import keys
from tests.web.acting import key, press
from tests.web.reading import home


def new_key(site, project=None):
    with site.backend.write() as session:
        return keys.create(session, "test", False, project and project.prefix.split("/")[-1])


def sign_in(page, secret):
    page.get_by_label("Access key").fill(secret)
    key(page, "Enter")


def test_a_link_outlasts_a_wrong_key_and_another_projects_key(site, address, page):
    project, other = site.project(), site.project()
    project.annotate(("é #1.wav", "x", []))
    link = f"{address}{home(project)}/clip?name=%C3%A9+%231.wav"
    foreign, own = new_key(site, other), new_key(site, project)
    page.goto(link)
    sign_in(page, "wrong")
    sign_in(page, foreign)
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    press(page, "Use another key")
    sign_in(page, own)
    assert page.url == link
    assert [("401" in error, "403" in error) for error in page.errors] == [(True, False), (False, True)]
    page.errors.clear()

    page.goto(f"data:text/html,<a href='{link.replace('%', '%25')}'>From a mail</a>")
    page.get_by_role("link").click()
    expect(page.get_by_role("heading", name="é #1.wav")).to_be_visible()


def test_it_returns_only_to_our_own_pages(site):
    secret = new_key(site)
    for wanted in (
        "https://example.org",
        "//example.org",
        "/\\example.org",
        "/projects/a\nb",
        "/v1/projects",
    ):
        options = {"params": {"next": wanted}, "follow_redirects": False}
        assert site.http.post("/sign-in", data={"key": secret}, **options).headers["location"] == "/"
        assert site.http.get("/sign-in", **options).headers["location"] == "/"
        assert site.http.post("/sign-out", **options).headers["location"] == "/sign-in"
