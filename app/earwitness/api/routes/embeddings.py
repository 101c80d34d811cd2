from fastapi import UploadFile

from earwitness import replies
from earwitness.api.common import Scope, project_router
from earwitness.formats.limits import MAX_BYTES
from earwitness.formats.vectors.reading import read_vectors
from earwitness.services.audio import vectors

router = project_router("embeddings")


@router.post("/embeddings")
def upload_embeddings(scope: Scope, file: UploadFile) -> replies.UploadedEmbeddings:
    """Store your own vectors for the `embeddings` backbone, from a table or an .npz file."""
    sent = read_vectors(file.file.read(MAX_BYTES + 1))  # enough to be refused
    with scope.write(beside_import=True) as (session, project):
        vectors.store(session, project, sent.clips, sent.values, sent.features)
        return {**vectors.describe(session, project), "ignored_columns": sent.ignored}


@router.get("/embeddings")
def read_embeddings(scope: Scope) -> replies.Embeddings:
    """How many clips have a vector, and its length."""
    with scope.read() as (session, project):
        return vectors.describe(session, project)


@router.delete("/embeddings", status_code=204)
def delete_embeddings(scope: Scope) -> None:
    """Delete all uploaded vectors."""
    with scope.write(beside_import=True) as (session, project):
        vectors.remove(session, project)
