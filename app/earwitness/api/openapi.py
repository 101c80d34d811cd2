"""The OpenAPI document, with the replies' field docstrings as their descriptions.

Pydantic would miss inherited fields, and would read the source for every route as the service starts.
"""

import ast
import inspect
from functools import cache
from itertools import pairwise
from typing import Any, get_origin

from fastapi import FastAPI
from typing_extensions import is_typeddict

from earwitness import replies

# The replies whose `settings` repeat a request's body.
_REQUESTS = {"Model": "NewModel", "Experiment": "NewExperiment", "ExperimentSummary": "NewExperiment"}


class DocumentedApp(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        schemas = document["components"]["schemas"]
        for name, schema in schemas.items():
            for field, text in _docstrings(getattr(replies, name.partition("_")[0], None)).items():
                schema["properties"][field]["description"] = text
        for name, request in _REQUESTS.items():
            schemas[name]["properties"]["settings"] = {"$ref": f"#/components/schemas/{request}"}
        return document


@cache
def _docstrings(reply: Any) -> dict[str, str]:
    if not is_typeddict(reply):
        return {}
    found: dict[str, str] = {}
    for base in reply.__orig_bases__:
        found |= _docstrings(get_origin(base) or base)
    for pair in pairwise(ast.iter_child_nodes(ast.parse(inspect.getsource(reply)).body[0])):
        match pair:
            case ast.AnnAssign(ast.Name(field)), ast.Expr(ast.Constant(str(text))):
                found[field] = text
    return found
