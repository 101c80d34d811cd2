"""Signing in keeps a key in a cookie that scripts cannot read and other sites cannot send."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from earwitness.api.common import BackendDep, Caller
from earwitness.api.middleware.guard import COOKIE
from earwitness.services.projects import keys
from earwitness.web.rendering import address, render

router = APIRouter()
_OWN_PAGE = re.compile(r"/(projects/|docs|glossary)[!-~]*")


def _own_page(wanted: str) -> str | None:
    return wanted if _OWN_PAGE.fullmatch(wanted) else None


@router.get("/sign-in")
def show_sign_in(request: Request, backend: BackendDep, access: Caller, next: str = "") -> Response:
    """`next` is the page that was asked for."""
    if access.signed_in or not keys.are_on(backend):
        return RedirectResponse(_own_page(next) or "/", 303)
    from_elsewhere = request.headers.get("sec-fetch-site") == "cross-site"
    return render(request, "sign_in", refused=False, next=_own_page(next), from_elsewhere=from_elsewhere)


@router.post("/sign-in")
def sign_in(
    request: Request, backend: BackendDep, key: Annotated[str, Form()] = "", next: str = ""
) -> Response:
    if keys.check(backend, key) is None:
        return render(
            request, "sign_in", status=401, refused=True, next=_own_page(next), from_elsewhere=False
        )
    response = RedirectResponse(_own_page(next) or "/", 303)
    # Behind a proxy that ends TLS, only the browser's own header tells that the page came by https.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(COOKIE, key.strip(), httponly=True, samesite="strict", secure=secure)
    return response


@router.post("/sign-out")
def sign_out(next: str = "") -> Response:
    response = RedirectResponse(address("/sign-in", next=_own_page(next)), 303)
    response.delete_cookie(COOKIE, httponly=True, samesite="strict")
    return response
