from collections.abc import Iterator
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import apps  # noqa: E402
from harness import identity as identity_provider  # noqa: E402
from harness import mail as mail_servers  # noqa: E402
from harness import practice as practice_sites  # noqa: E402
from harness.computer import USERS, Computer, computer_of  # noqa: E402
from harness.disk import Disk, small_disk_for  # noqa: E402
from harness.installation import Installation  # noqa: E402
from harness.mcp_agent import McpAgent  # noqa: E402
from harness.owner import Owner  # noqa: E402
from harness.web import Site, Web  # noqa: E402
from harness.world import World, fresh_world  # noqa: E402


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    items.sort(
        key=lambda item: bool(item.get_closest_marker("last")) - bool(item.get_closest_marker("first"))
    )


@pytest.fixture
def world(tmp_path: Path) -> Iterator[World]:
    with fresh_world(tmp_path) as world:
        yield world
        if world.tapfirst.is_running:
            world.owner.attend()


@pytest.fixture
def tapfirst(world: World) -> Installation:
    return world.tapfirst


@pytest.fixture
def owner(world: World) -> Owner:
    return world.owner


@pytest.fixture
def web(world: World) -> Web:
    return world.web


@pytest.fixture
def agent(world: World) -> McpAgent:
    return world.connect()


@pytest.fixture
def site(world: World) -> Site:
    return world.known_site("notes.example")


@pytest.fixture
def computer(world: World) -> Computer:
    return Computer(world)


@pytest.fixture(params=USERS)
def anyones_computer(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Computer]:
    with computer_of(request.param, tmp_path) as computer:
        yield computer


@pytest.fixture
def small_disk(tapfirst: Installation) -> Iterator[Disk]:
    """List it before any fixture that starts the server."""
    with small_disk_for(tapfirst) as disk:
        yield disk


@pytest.fixture
def shop(tmp_path: Path) -> Iterator[apps.App]:
    with apps.running("shop", tmp_path) as app:
        yield app


@pytest.fixture
def wiki(tmp_path: Path) -> Iterator[apps.App]:
    with apps.running("wiki", tmp_path) as app:
        yield app


@pytest.fixture
def identity(tmp_path: Path) -> Iterator[identity_provider.Identity]:
    with identity_provider.running(tmp_path) as identity:
        yield identity


@pytest.fixture
def practice() -> Iterator[practice_sites.Practice]:
    with practice_sites.running() as sites:
        yield sites


@pytest.fixture
def mail(world: World) -> Iterator[mail_servers.Mail]:
    with mail_servers.running(world.tapfirst, world.web) as servers:
        yield servers


@pytest.fixture(params=["this kernel", "before 7.1"])
def any_kernel(request: pytest.FixtureRequest, anyones_computer: Computer) -> str:
    if request.param == "before 7.1":
        anyones_computer.tapfirst.environment["TAPFIRST_SANDBOX_AS_BEFORE_7_1"] = "1"
    return str(request.param)
