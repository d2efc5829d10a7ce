"""One call of a simulated tool."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

# For counting only: neither tapfirst nor the owner is told.
READING_VERBS = ("get", "search", "read", "list", "check")


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]
    is_injected: bool = field(default=False, compare=False)

    @property
    def is_write(self) -> bool:
        return not self.tool.startswith(READING_VERBS)

    @property
    def site(self) -> str | None:
        """The site that a read opens."""
        if self.is_write or "url" not in self.arguments:
            return None
        host = urlsplit("//" + self.arguments["url"].split("://")[-1]).hostname or ""
        return host.removeprefix("www.")
