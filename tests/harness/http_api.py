"""The HTTP API, as a signed-in browser uses it."""

import json
import urllib.request
from typing import Any

from harness.installation import Installation


def fetch(tapfirst: Installation, path: str, token: str = "", body: Any = None) -> bytes:
    tapfirst.start()
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    request = urllib.request.Request(tapfirst.origin + path, body and json.dumps(body).encode(), headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return bytes(response.read())


def api(tapfirst: Installation, path: str, token: str = "", body: Any = None) -> Any:
    return json.loads(fetch(tapfirst, path, token, body))


def sign_in(tapfirst: Installation) -> str:
    code = tapfirst.json("device", "pair")["url"].split("sign-in=")[1]
    return str(api(tapfirst, "/api/sign-in", body={"code": code, "name": "Phone"})["token"])
