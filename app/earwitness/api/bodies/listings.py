"""The reply to a list whose items hold figures for every tag."""

import io

import orjson
from fastapi import Response

from earwitness.services.paging import Listing


def reply_by_item(listing: Listing) -> Response:
    """Write each item as it is made, because as objects they take several times the room of their text."""
    body = io.BytesIO()
    body.write(b'{"items":[')
    for index, item in enumerate(listing["items"]):
        body.write(b"," if index else b"")
        body.write(orjson.dumps(item))
    rest = {name: value for name, value in listing.items() if name != "items"}
    body.write(b"]," + orjson.dumps(rest).removeprefix(b"{"))
    return Response(body.getvalue(), media_type="application/json")
