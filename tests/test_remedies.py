import re

import pytest

from earwitness.client import ApiError
from earwitness.errors import Conflict
from earwitness.remedies import Remedy, worded


@pytest.mark.parametrize("remedy", Remedy)
def test_only_http_speaks_of_its_calls(remedy):
    problem = Conflict("It is {so}.", remedy.on("a {park}")).problem()
    assert problem["detail"] == str(Conflict("It is {so}.", problem["remedy"])) == worded(problem, "http")
    for message in (worded(problem, "command"), worded(problem, "page"), str(ApiError(409, problem))):
        assert message.startswith("It is {so}.")
        assert not re.search(r"GET|POST|DELETE|/v1/|=true|Bearer", message)


def test_an_unknown_remedy_keeps_the_services_words():
    problem = {"detail": "No. Fly.", "cause": "No.", "remedy": {"action": "fly", "target": ""}}
    assert str(ApiError(409, problem)) == "No. Fly."


def test_a_page_and_a_reply_word_one_error_each_in_their_way(api):
    problem = api.get("/v1/projects/0", 404)
    assert (problem["remedy"]["action"], problem["cause"]) == ("list_projects", "There is no project '0'.")
    assert problem["detail"].endswith("GET /v1/projects lists them.")
    page = api.http.get("/projects/0").text
    assert "There is no project" in page and "GET /v1" not in page
