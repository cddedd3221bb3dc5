"""Keeps other web sites out. Any page that the reviewer visits can send requests to loopback."""

import re
import secrets

from fastapi import HTTPException, Request

MAX_FORM_BYTES = 10_000_000
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Conversations must not be left in the browser's cache.
    "Cache-Control": "no-store",
}

# Any port, so that a tunnel can forward another one.
_LOOPBACK = re.compile(r"(?:localhost|127\.0\.0\.1|\[::1\])(?::\d{1,5})?", re.IGNORECASE)


def is_addressed_to_loopback(request: Request) -> bool:
    """A site that points its own name at 127.0.0.1 still sends that name."""
    return bool(_LOOPBACK.fullmatch(request.headers.get("host", "")))


def has_bounded_body(request: Request) -> bool:
    length = request.headers.get("content-length", "0")
    return "transfer-encoding" not in request.headers and length.isdecimal() and int(length) <= MAX_FORM_BYTES


async def require_token(request: Request) -> None:
    """Only this server's own pages hold the token, and only they may change anything."""
    if request.method == "GET":
        return
    own = f"http://{request.headers['host']}"
    given = str((await request.form()).get("token", ""))
    same_token = secrets.compare_digest(given.encode(), request.app.state.desk.token.encode())
    if not same_token or request.headers.get("origin", own) != own:
        raise HTTPException(403)
