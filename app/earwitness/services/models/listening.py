"""What a job needs of a backbone, checked and settled before it is queued."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from earwitness import backbones
from earwitness.db.tables import Document, Project
from earwitness.errors import InvalidInput
from earwitness.services.consensus import snapshots
from earwitness.settings import Settings


def prepare(
    session: Session, project: Project, networks: Sequence[str], settings: Document, limits: Settings
) -> Document:
    """Return the job's settings, with the project's present slowdown unless they have their own."""
    for network in networks:
        name = network.removesuffix(backbones.FINE_TUNED) if "backbones" in settings else network
        entry = backbones.find(name, limits.onnx_backbones)
        if name != network and not entry.can_finetune:
            raise InvalidInput(f"The {name} backbone cannot be fine-tuned. Leave out {backbones.FINE_TUNED}.")
        if limits.broker_url is None:  # otherwise the workers may have what this machine lacks
            backbones.require_installed(name, entry)
        snapshots.require_inputs(session, project, name)
    if not all(map(backbones.takes_vectors, networks)):
        return {"slowdown": project.slowdown} | settings if project.slowdown > 1 else settings
    if settings.get("slowdown", 1) > 1:
        raise InvalidInput(
            "`slowdown` would change nothing, since no audio is heard. Name a backbone that hears it."
        )
    return settings
