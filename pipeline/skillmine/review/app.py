"""The application: its routes, its guards and its error pages."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from skillmine.errors import InputError, SkillmineError
from skillmine.execution.answers import Failure
from skillmine.review import guard
from skillmine.review.desk import Desk
from skillmine.review.page import Page
from skillmine.review.routes import deciding, editing, health, reading, regrouping
from skillmine.settings import Workspace


def create_app(workspace: Workspace, language: str | None = None) -> FastAPI:
    app = FastAPI(openapi_url=None, dependencies=[Depends(guard.require_token)])
    app.state.desk = Desk(workspace, language)
    for routes in (reading, deciding, editing, regrouping, health):
        app.include_router(routes.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.middleware("http")(_guarded)
    for kind in (SkillmineError, Failure, OSError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _error_page)
    return app


async def _guarded(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    if not guard.is_addressed_to_loopback(request):
        response: Response = PlainTextResponse("Open this page as 127.0.0.1 or localhost.", 400)
    elif not guard.has_bounded_body(request):
        response = PlainTextResponse(f"A form must state its length, at most {guard.MAX_FORM_BYTES:,} bytes.", 413)
    else:
        response = await answer(request)
    response.headers.update(guard.HEADERS)
    return response


def _error_page(request: Request, error: Exception) -> Response:
    page = Page(request)
    if isinstance(error, HTTPException):
        key = {403: "stale", 404: "missing"}.get(error.status_code, "malformed")
        return page.render("error", error.status_code, message=page.say(f"error.{key}"))
    if isinstance(error, RequestValidationError):
        return page.render("error", 422, message=page.say("error.malformed"))
    return page.render("error", 422 if isinstance(error, InputError) else 409, message=str(error))
