"""Who may see the camera's picture and its poses."""

import hmac
import ipaddress
from http import HTTPStatus
from typing import NamedTuple

from tornado.httputil import HTTPServerRequest

from fs6d_edge.core.errors import InputError

_SHORTEST_TOKEN = 8
_PATHS_WITHOUT_TOKEN = ("/page.js", "/page.css")  # they hold no data


class Refusal(NamedTuple):
    """The answer to a request that may not be served."""

    status: HTTPStatus
    reason: str


def require_protection(host: str, token: str | None) -> None:
    """Raise unless serving on `host` with this token keeps strangers out."""
    if not token and not _is_loopback(host):
        raise InputError(
            f"Serving on {host} shows the camera to the network, so it needs a token. "
            "Set FS6D_EDGE_TOKEN, or give --token."
        )
    if token and len(token) < _SHORTEST_TOKEN:
        raise InputError(
            f"The token is too easy to guess. Give {_SHORTEST_TOKEN} characters or more."
        )


def refusal_of(request: HTTPServerRequest, token: str | None) -> Refusal | None:
    """Why a request may not be served, or None if it may."""
    if _is_for_another_site(request):
        return Refusal(HTTPStatus.FORBIDDEN, "Other sites' pages may not read this.")
    # Another site can point its own name at this machine, but cannot change the Host header.
    if not token and not _is_loopback(request.host_name):
        return Refusal(HTTPStatus.FORBIDDEN, "Open this as localhost, or start it with a token.")
    if token and request.path not in _PATHS_WITHOUT_TOKEN and not _gives_token(request, token):
        return Refusal(HTTPStatus.UNAUTHORIZED, "Add ?token=YOUR_TOKEN to the address.")
    return None


def _is_for_another_site(request: HTTPServerRequest) -> bool:
    """Another site may link to the page, but may fetch nothing."""
    own_origin = f"{request.protocol}://{request.host}"
    if request.headers.get("Origin", own_origin) != own_origin:
        return True
    is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    return is_foreign and request.path != "/"


def _gives_token(request: HTTPServerRequest, token: str) -> bool:
    if "token" in request.query_arguments:
        given = request.query_arguments["token"][0]
    else:
        given = request.headers.get("Authorization", "").removeprefix("Bearer ").encode()
    return hmac.compare_digest(given, token.encode())


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
