"""Schemathesis makes requests from the OpenAPI document. None may end in a server error."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings

from tests.service import in_process
from tests.sounds import simulate, sound

EXAMPLES = int(os.environ.get("GENERATED_REQUESTS", 4))  # per call, valid and invalid each


@pytest.fixture(scope="module")
def filled(new_settings):
    with in_process(["votes"], **new_settings()) as api:
        yield api


def test_no_generated_request_is_a_server_error(filled):
    project = filled.project()
    project.annotate(*simulate(5)[1])
    project.upload({"clip-000.wav": sound()})
    project.run("/consensus")
    name, document = project.get()["name"], filled.http.get("/openapi.json").json()
    operations = [result.ok() for result in schemathesis.openapi.from_dict(document).get_all_operations()]
    whole_project = "/v1/projects/{project}"
    operations.sort(key=lambda call: (call.path == whole_project, call.method == "delete"))
    for operation in operations:
        modes = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

        @settings(max_examples=2 * EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(modes[0] | modes[1])
        def call(case):
            if "project" in case.path_parameters:
                case.path_parameters["project"] = name
            case.query.pop("wait", None)
            request = case.as_transport_kwargs(base_url="http://localhost")
            request.pop("cookies", None)
            if isinstance(request.get("data"), bytes | str):
                request["content"] = request.pop("data")
            reply = filled.http.request(**request)
            assert reply.status_code < 500, reply.text

        call()
    failures = [job["error"] for job in filled.all("/v1/jobs", status="failed")]
    assert [error for error in failures if error["status"] >= 500] == []
