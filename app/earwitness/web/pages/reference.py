"""The API reference, rendered from the OpenAPI document."""

from collections import defaultdict

from fastapi import APIRouter, Request, Response

from earwitness.web.rendering import render

router = APIRouter()


@router.get("/docs")
def show_reference(request: Request) -> Response:
    document, groups = request.app.openapi(), defaultdict(list)
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            groups[operation["tags"][0]].append({**operation, "method": method.upper(), "path": path})
    schemas = document["components"]["schemas"]
    return render(request, "reference", info=document["info"], groups=groups, schemas=schemas)
