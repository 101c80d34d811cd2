"""Signing in keeps a key in a cookie that scripts cannot read and other sites cannot send."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from earwitness.api.common import BackendDep
from earwitness.api.middleware.guard import COOKIE
from earwitness.services.projects import keys
from earwitness.web.rendering import render

router = APIRouter()


@router.get("/sign-in")
def show_sign_in(request: Request, backend: BackendDep) -> Response:
    if not keys.are_on(backend):
        return RedirectResponse("/", 303)
    return render(request, "sign_in", refused=False)


@router.post("/sign-in")
def sign_in(request: Request, backend: BackendDep, key: Annotated[str, Form()] = "") -> Response:
    if keys.check(backend, key) is None:
        return render(request, "sign_in", status=401, refused=True)
    response = RedirectResponse("/", 303)
    # Behind a proxy that ends TLS, only the browser's own header tells that the page came by https.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(COOKIE, key.strip(), httponly=True, samesite="strict", secure=secure)
    return response


@router.post("/sign-out")
def sign_out() -> Response:
    response = RedirectResponse("/sign-in", 303)
    response.delete_cookie(COOKIE, httponly=True, samesite="strict")
    return response
