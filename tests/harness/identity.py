"""Single sign-on between two real apps: one Gitea provides OpenID Connect, and another uses it."""

import base64
import contextlib
import dataclasses
import json
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import apps
from harness.practice import DIRECT
from harness.waiting import PATIENCE

USER = "alice"
PASSWORD = apps.PASSWORD
# Cookies know no ports, so the app has another host than the provider's 127.0.0.1.
APP_HOST = "localhost"


@dataclasses.dataclass(frozen=True)
class Identity:
    """`start` leads to the provider's form, then to "Authorize Application" the first time, then to the app.

    The form's user name has the focus, and Tab goes from there to the password.
    On both, /user/settings opens only for somebody who is signed in.
    """

    provider: apps.App
    app: apps.App

    @property
    def start(self) -> str:
        """Where the app's "Sign in with Provider" leads."""
        return f"{self.app.origin}/user/oauth2/Provider"

    @property
    def has_signed_in(self) -> bool:
        """Whether the app has taken the provider's word for who somebody is."""
        return bool(self.app.values("SELECT 1 FROM external_login_user"))


def register(provider: apps.App, returns_to: str) -> Any:
    client = {"name": "Garden", "redirect_uris": [returns_to], "confidential_client": True}
    login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
    request = urllib.request.Request(
        f"{provider.origin}/api/v1/user/applications/oauth2",
        json.dumps(client).encode(),
        {"Authorization": f"Basic {login}", "Content-Type": "application/json"},
    )
    with DIRECT.open(request, timeout=PATIENCE) as response:
        return json.load(response)


@contextlib.contextmanager
def running(folder: Path) -> Iterator[Identity]:
    for name in ("provider", "app"):
        (folder / name).mkdir()
    with apps.running("forge", folder / "provider") as provider:
        port = apps.free_port()
        client = register(provider, f"http://{APP_HOST}:{port}/user/oauth2/Provider/callback")
        environment = {
            "FORGE_HOST": APP_HOST,
            "FORGE_PROVIDER": provider.origin,
            "FORGE_CLIENT": client["client_id"],
            "FORGE_SECRET": client["client_secret"],
        }
        with apps.running("forge", folder / "app", environment, port) as app:
            yield Identity(provider, dataclasses.replace(app, name=f"{APP_HOST}:{port}"))
