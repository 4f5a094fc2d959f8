"""A username check in a web server with several workers.

    gunicorn --workers 4 --preload --bind 127.0.0.1:8000 usernames:application

`GET /wren` says whether that name is free. `PUT /wren` claims it, and of all the requests for one
name, in any worker, just one succeeds.
"""

from collections.abc import Callable
from typing import Any

import winnow

# With --preload this runs once, and each worker opens the set again at its first request.
names = winnow.SeenSet("usernames", normalize="case", sync=True, shared=True)


def application(request: dict[str, Any], start_response: Callable[..., object]) -> list[bytes]:
    """Answer one request, as WSGI asks."""
    name = request["PATH_INFO"].removeprefix("/").encode("latin-1")  # The bytes that were sent.
    if not name:
        status, answer = "404 Not Found", b"no name"
    elif request["REQUEST_METHOD"] != "PUT":
        status, answer = "200 OK", b"taken" if name in names else b"free"
    elif names.add(name):
        status, answer = "201 Created", b"claimed"
    else:
        status, answer = "409 Conflict", b"taken"
    start_response(status, [("Content-Type", "text/plain"), ("Content-Length", str(len(answer)))])
    return [answer]
