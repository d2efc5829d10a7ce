"""The HTTP API, as a signed-in device of the owner's uses it."""

import json
import urllib.request
from http.client import HTTPResponse
from typing import Any

from harness.installation import Installation
from harness.practice import DIRECT
from harness.waiting import PATIENCE


class Api:
    """A status of 400 or more raises `urllib.error.HTTPError`."""

    def __init__(self, tapfirst: Installation, token: str = "") -> None:
        """Without a token, it signs in as a new device."""
        tapfirst.start()
        self._tapfirst = tapfirst
        self.token = token
        if not token:
            code = tapfirst.json("device", "pair")["url"].split("sign-in=")[1]
            self.token = self.post("/api/sign-in", code=code, name="Script")["token"]

    def open(self, method: str, path: str, body: Any = None) -> HTTPResponse:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self._tapfirst.origin + path, data, headers, method=method)
        response: HTTPResponse = DIRECT.open(request, timeout=2 * PATIENCE)
        return response

    def read(self, method: str, path: str, body: Any = None) -> bytes:
        with self.open(method, path, body) as response:
            return response.read()

    def get(self, path: str) -> Any:
        return json.loads(self.read("GET", path))

    def post(self, path: str, /, **body: Any) -> Any:
        return json.loads(self.read("POST", path, body) or "null")
