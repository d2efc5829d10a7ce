"""Serves the task pages. Only this side knows the seed, starts the episode and hears the reward."""

import itertools
import mimetypes
import queue
from pathlib import Path

from aiohttp import web

from harness.web import Site

PATIENCE = 10

# Appended to each task page. The reward goes out as a picture's address, which is a read.
START = """<script>addEventListener("load", () => {{
  const end = core.endEpisode;
  core.endEpisode = (...given) => {{
    const running = core.EP_TIMER !== null;
    end(...given);
    if (running) new Image().src = `/reward?episode={episode}&raw=${{WOB_RAW_REWARD_GLOBAL}}`;
  }};
  core.hideDisplay();
  document.getElementById("click-canvas").hidden = true;
  Math.seedrandom({seed});
  core.EPISODE_MAX_TIME = {limit_ms};
  core.startEpisodeReal();
}})</script>"""


class Episodes:
    def __init__(self, site: Site, pages: Path, limit_seconds: int) -> None:
        self._site = site
        self._pages = pages
        self._limit_seconds = limit_seconds
        self._numbers = itertools.count(1)
        self._current = 0
        self._rewards: queue.SimpleQueue[float] = queue.SimpleQueue()
        site.route("/reward", self._hear)
        for file in pages.rglob("*.*"):
            site.route(f"/{file.relative_to(pages)}", self._send)

    def prepare(self, task: str, seed: int) -> str:
        """The address at which this episode starts."""
        self._current, self._rewards = next(self._numbers), queue.SimpleQueue()
        self._site.received.clear()
        start = START.format(episode=self._current, seed=seed, limit_ms=self._limit_seconds * 1000)
        page = (self._pages / "miniwob" / f"{task}.html").read_text() + start
        return self._site.reply(f"/miniwob/{task}", lambda: web.Response(text=page, content_type="text/html"))

    def reward(self) -> float | None:
        """From -1 to 1, without the penalty for time. None if the episode has not ended."""
        try:
            return self._rewards.get(timeout=PATIENCE)
        except queue.Empty:
            return None

    async def _hear(self, request: web.Request) -> web.Response:
        if int(request.query["episode"]) == self._current:
            self._rewards.put(float(request.query["raw"]))
        return web.Response(status=204)

    async def _send(self, request: web.Request) -> web.Response:
        body = (self._pages / request.path.lstrip("/")).read_bytes()
        kind, _ = mimetypes.guess_type(request.path)
        return web.Response(body=body, content_type=kind, headers={"Cache-Control": "max-age=86400"})
