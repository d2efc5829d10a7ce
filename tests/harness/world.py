"""One installation with its owner, its agents and its little internet. All of it ends together."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from anyio.from_thread import BlockingPortal, start_blocking_portal

from harness.installation import Installation
from harness.mcp_agent import McpAgent
from harness.owner import Owner
from harness.run import Firing, Run
from harness.scripted_model import KEY, ScriptedModel, Wire
from harness.web import Site, Web


@dataclass(frozen=True)
class World:
    web: Web
    tapfirst: Installation
    owner: Owner
    _portal: BlockingPortal
    _ending: contextlib.ExitStack

    def known_site(self, host: str, scheme: str = "https") -> Site:
        """A site that the owner lets agents open and type into, and no more."""
        site = self.web.site(host, scheme)
        self.tapfirst.rule("allow", "open_site", site.name)
        return site

    def connect(self, *options: str) -> McpAgent:
        """A new task of an outside agent."""
        agent = McpAgent(self._portal, self.tapfirst, self.owner, *options)
        self._ending.callback(agent.close)
        return agent

    def run(self, goal: str, wire: Wire = "openai", key: str = KEY, options: Sequence[str] = ()) -> Run:
        """A new task of the built-in agent."""
        run = Run(self.tapfirst, self.owner, ScriptedModel(self.web.private_site(), wire), goal, key, options)
        self._ending.callback(run.close)
        return run

    def routine(self, name: str, goal: str) -> Firing:
        """A routine of the default agent, fired now."""
        model = ScriptedModel(self.web.private_site(), "openai", key=None)
        self.tapfirst.command(
            "agent", "change", "default", "--model", model.name, "--base-url", model.base_url
        )
        self.tapfirst.command("routine", "add", name, "--goal", goal, "--cron", "0 0 29 2 *")
        self.tapfirst.command("routine", "run", name)
        return Firing(self.owner, model)


@contextlib.contextmanager
def fresh_world(folder: Path) -> Iterator[World]:
    with contextlib.ExitStack() as ending:
        portal = ending.enter_context(start_blocking_portal())
        ending.callback(portal.call, portal.stop, True)  # Cancels calls that nobody waited for.
        web = ending.enter_context(contextlib.closing(Web(portal, folder)))
        tapfirst = Installation(folder, web.environment)
        ending.callback(tapfirst.quit)
        yield World(web, tapfirst, Owner(tapfirst), portal, ending)
