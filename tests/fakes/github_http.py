"""Requests, refusals and pages, as the REST API has them."""

from dataclasses import dataclass, field
from urllib.parse import urlencode

MAX_BODY = 65_536
TOO_LONG = f"Body is too long (maximum is {MAX_BODY} characters)"


@dataclass
class Request:
    method: str
    path: str  # Percent-decoded, without the query.
    query: dict = field(default_factory=dict)
    body: object = None
    status: int | None = None  # Stays None when the connection is dropped.
    response: object = field(default=None, repr=False)
    headers: object = field(default=None, repr=False)
    response_headers: dict = field(default_factory=dict, repr=False)


class HttpError(Exception):
    def __init__(self, status, message, errors=None, headers=None):
        super().__init__(message)
        self.status, self.headers = status, headers or {}
        self.body = {"message": message, "status": str(status)} | ({"errors": errors} if errors else {})


def found(thing):
    if not thing:
        raise HttpError(404, "Not Found")
    return thing


def require(condition, problem):
    if not condition:
        raise HttpError(422, "Unprocessable Entity", [problem])


def page_of(items, request, url):
    """The page that the request asks for. Sets the Link header."""
    size = min(int(request.query.get("per_page", 30)), 100)
    page, last = int(request.query.get("page", 1)), -(-len(items) // size)
    links = {"prev": page - 1, "first": 1} if page > 1 else {}
    links |= {"next": page + 1, "last": last} if page < last else {}
    if links:
        request.response_headers["Link"] = ", ".join(
            f'<{url}{request.path}?{urlencode(request.query | {"page": number})}>; rel="{relation}"'
            for relation, number in links.items()
        )
    return items[(page - 1) * size : page * size]
