from earwitness import replies
from earwitness.api.bodies.routing import Route
from earwitness.api.common import BackendDep, Body, Caller, Name, OptionalId, Paging, Scope
from earwitness.api.router import Router
from earwitness.api.routes.models import Slowdown
from earwitness.choices import Choice
from earwitness.errors import Forbidden
from earwitness.services.models import models
from earwitness.services.projects import hidden_projects, projects

router = Router(prefix="/v1/projects", tags=["projects"], route_class=Route)


class NewProject(Body):
    name: Name
    tags: list[Name] = []
    """They can also be added later, or come from the first import."""
    choice: Choice = "multiple"
    """Whether a clip has any number of tags, or exactly one. It cannot be changed."""
    slowdown: Slowdown = 1
    """Slow the audio down by this factor, such as 10 for bats. Times and frequencies stay as recorded."""


class ProjectChange(Body):
    name: Name | None = None
    pinned_model: OptionalId = None
    """The model that predictions use by default. Null goes back to the newest."""
    slowdown: Slowdown | None = None
    """It holds for the models and consensus runs that are asked for later. Earlier ones keep theirs."""


@router.post("", status_code=201)
def create_project(backend: BackendDep, new: NewProject) -> replies.Project:
    """Start a campaign."""
    with backend.write() as session:
        project = projects.create(session, new.name, new.tags, new.choice, backend.settings.max_tags)
        project.slowdown = new.slowdown
        return projects.describe(session, project)


@router.get("")
def list_projects(backend: BackendDep, access: Caller, page: Paging) -> replies.Listing[replies.Project]:
    """Oldest first."""
    with backend.read() as session:
        return projects.listing(session, page, access.project_id)


@router.get("/{project}")
def read_project(scope: Scope) -> replies.Project:
    """A project's tags and counts."""
    with scope.read() as (session, project):
        return projects.describe(session, project)


@router.patch("/{project}")
def change_project(scope: Scope, access: Caller, change: ProjectChange) -> replies.Project:
    """Rename a project, pin a model or set the slowdown. Renaming takes a key for all projects."""
    # Whether a new name is free would tell the names of the other projects.
    if access.project_id is not None and change.name and change.name.strip() != access.project_name:
        raise Forbidden("A project's own key cannot rename it. Use a key for all projects.")
    with scope.write(beside_import=True) as (session, project):
        if change.name is not None:
            projects.rename(session, project, change.name)
        if change.slowdown is not None:
            projects.slow_down(project, change.slowdown)
        if "pinned_model" in change.model_fields_set:
            project.pinned_model_id = (
                change.pinned_model and models.get(session, project, change.pinned_model).id
            )
        return projects.describe(session, project)


@router.delete("/{project}", status_code=204)
def delete_project(scope: Scope) -> None:
    """Delete a project and all that is in it. Audio that another project also holds is kept."""
    hidden_projects.remove(scope.backend, scope.name)
