"""Each failure says what is wrong, and the next task works."""

import contextlib
import os
import shutil
import socket

import psutil
import pytest

from harness.installation import is_alive
from harness.waiting import until


def next_task_works(world, site):
    assert "Thank you" in world.connect().open(f"{site.origin}/next")


def test_missing_chromium_is_named_with_its_remedy(world, tapfirst, tmp_path):
    link = tmp_path / "chromium"
    tapfirst.environment["TAPFIRST_CHROMIUM"] = str(link)
    site = world.known_site("notes.example")

    assert "TAPFIRST_CHROMIUM" in world.connect().error("browser_navigate", url=site.origin)
    doctor = tapfirst.attempt("doctor")
    assert doctor.returncode != 0
    assert "TAPFIRST_CHROMIUM" in doctor.stdout
    run = world.run("Open notes.example")
    run.begin("browser_navigate", url=site.origin)
    assert run.exit_status() != 0
    assert "TAPFIRST_CHROMIUM" in run.output

    link.symlink_to(os.environ.get("TAPFIRST_CHROMIUM") or shutil.which("chromium"))
    next_task_works(world, site)


@pytest.mark.parametrize("model", ["anthropic:claude-sonnet-4-5", "openai:gpt-5"])
def test_missing_key_names_its_variable_and_calls_nobody(world, tapfirst, web, model):
    result = tapfirst.attempt("run", "Say hello", "--model", model)
    assert result.returncode != 0
    assert f"{model.split(':')[0].upper()}_API_KEY" in result.stdout + result.stderr
    assert web.hosts_asked_for == []
    assert world.run("Say hello").finish() == 0


@pytest.mark.parametrize("wire", ["openai", "anthropic"])
def test_wrong_key_is_named_but_not_shown(world, wire):
    run = world.run("Say hello", wire, key="not-the-key")
    assert run.exit_status() != 0
    assert "key" in run.output
    assert "not-the-key" not in run.output
    assert world.run("Say hello", wire).finish() == 0


def test_unreachable_site_is_named(tapfirst, agent, site):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        name = f"127.0.0.1:{deaf.getsockname()[1]}"
        tapfirst.rule("allow", "open_site", name)
        message = agent.error("browser_navigate", url=f"http://{name}/")
    assert name in message
    assert "refused" in message
    assert "Thank you" in agent.open(site.origin)


def test_stale_reference_hits_nothing_and_says_to_look_again(agent, site):
    agent.open(site.page("<button>Old</button>"))
    old = agent.ref("button", "Old")
    agent.open(site.page("<button onclick=\"innerText = 'Pressed'\">New</button>", "/new"))
    message = agent.error("browser_click", target=old)
    assert old in message
    assert "snapshot" in message
    assert "Pressed" not in agent.outline()
    assert "Pressed" in agent.click("New")


def test_wrong_arguments_are_explained(agent):
    assert "url" in agent.error("browser_navigate", address="notes.example")
    assert "browser_click" in agent.error("browser_press", key="Enter")


@pytest.mark.parametrize("victim", ["browser", "page"])
def test_crashed_browser_is_reported_and_comes_back(world, tapfirst, agent, site, victim):
    agent.open(site.page("<button>Hello</button>"))
    button = agent.ref("button", "Hello")
    started = tapfirst.processes()[1:]
    for process in started if victim == "page" else started[:1]:
        with contextlib.suppress(psutil.NoSuchProcess):  # Some of Chromium's processes are short-lived.
            if victim == "browser" or "--type=renderer" in " ".join(process.cmdline()):
                process.kill()

    message = agent.error("browser_click", target=button)
    assert "crash" in message
    assert "Hello" in agent.open(site.origin)
    next_task_works(world, site)


def test_browser_that_can_start_no_page_is_replaced(world, tapfirst, agent, site):
    agent.open(site.origin)
    for process in tapfirst.processes():
        with contextlib.suppress(psutil.NoSuchProcess):
            line = " ".join(process.cmdline())
            if "--type=renderer" in line or ("--type=zygote" in line and "--no-zygote-sandbox" not in line):
                process.kill()

    until(
        lambda: "Thank you" in agent.result(agent.begin("browser_navigate", url=site.origin)).text, "a page"
    )
    next_task_works(world, site)


def test_quit_leaves_no_process_behind(tapfirst, agent, site):
    agent.open(site.origin)
    started = tapfirst.processes()
    assert len(started) > 1
    tapfirst.command("quit")
    assert [process for process in started if is_alive(process)] == []


def test_commands_end_with_their_task_also_after_bubblewrap_was_killed(computer, tapfirst, agent):
    agent.call("run_command", command="sleep 4321 & echo started")
    [sleeper] = until(lambda: computer.running("4321"), "the background command")
    bubblewrap = next(parent for parent in sleeper.parents() if parent.name() == "bwrap")
    bubblewrap.kill()
    until(lambda: not is_alive(bubblewrap), "bubblewrap to end")
    assert "again" in agent.call("run_command", command="echo again")
    tapfirst.command("stop")
    assert not is_alive(sleeper)
