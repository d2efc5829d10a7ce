"""Secrets that stay in a password manager, with the real `pass`, and logins from a manager's export."""

import csv
import json
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.owner import shown
from test_secrets import (
    CANARY,
    LOGIN,
    SEED,
    codes_around_now,
    copies_in,
    files_with_copies,
    fill,
    fill_with_a_tap,
)

CODE = "<input autocomplete=one-time-code aria-label=Code name=code>"


class Vault:
    def __init__(self, environment):
        self.environment = environment

    def run(self, *command, piped=""):
        subprocess.run(command, env=self.environment, input=piped, text=True, check=True, capture_output=True)

    def create(self, passphrase=""):
        gpg = ["gpg", "--batch", "--pinentry-mode", "loopback", "--passphrase", passphrase]
        self.run(*gpg, "--quick-generate-key", "ann@mail.example", "future-default")
        self.run("pass", "init", "ann@mail.example")
        self.insert("mail", f"{CANARY}\nuser: ann\n")

    def insert(self, name, text):
        self.run("pass", "insert", "--multiline", "--force", name, piped=text)


@pytest.fixture
def vault(tapfirst):
    # A short path, for GnuPG's sockets.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as keys:
        Path(keys, "gpg-agent.conf").write_text("s2k-count 65536\n")
        tapfirst.environment["GNUPGHOME"] = keys
        vault = Vault(tapfirst.environment)
        yield vault
        vault.run("gpgconf", "--kill", "gpg-agent")


def add(site, command, *options, name="mail"):
    return ("secret", "add", name, "--site", site.origin, "--command", command, *options)


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_pass_gives_the_password_and_code_and_they_stay_masked(vault, world, tapfirst, owner, site, tmp_path):
    vault.create()
    vault.insert("code", "407 719\n")
    tapfirst.command(*add(site, "pass show mail", "--code-command", "pass show code"))
    agent = world.connect()
    assert '"mail" for notes.example' in agent.open(site.page(LOGIN.replace("<button", CODE + "<button")))
    card = fill_with_a_tap(agent, owner)
    assert (shown(card)["A yes runs"], shown(card)["And for the code"]) == (
        "pass show mail",
        "pass show code",
    )
    fill(agent, "Code")
    agent.click("Sign in")
    assert [each.fields for each in site.writes] == [{"password": CANARY, "code": "407719"}]

    tapfirst.quit()
    assert files_with_copies(tmp_path) == []
    agent = world.connect()
    assert "It is ••••" in agent.open(site.page(f"<xmp>It is {CANARY}</xmp>", "/echo"))
    vault.insert("mail", "a newer one\n")
    agent.open(site.page(LOGIN))
    fill_with_a_tap(agent, owner)
    agent.click("Sign in")
    assert site.writes[-1].fields["password"] == "a newer one"


def test_a_locked_vault_and_a_missing_entry_are_named_and_nothing_is_typed(
    vault, tapfirst, owner, agent, site
):
    vault.create("a passphrase")
    vault.run("gpgconf", "--kill", "gpg-agent")
    leaky = script(tapfirst.home / "leaky", "echo half a canary; echo half a canary >&2; exit 3")
    agent.open(site.page(LOGIN))
    for command, problem in [
        ("pass show mail", "is locked"),
        ("pass gone", "no such entry"),
        (leaky, "status: 3"),
    ]:
        tapfirst.command(*add(site, str(command)))
        with owner.says("once"):
            result = agent.error("browser_fill_secret", target=agent.ref("textbox", "Password"), name="mail")
        assert problem in result and "canary" not in result
    assert "••••" not in agent.outline() and b"half a canary" not in tapfirst.stored()


def test_the_command_runs_only_after_a_yes_and_also_gives_a_key(world, tapfirst, owner, agent, site):
    ran = tapfirst.home / "ran"
    manager = script(tapfirst.home / "manager", f"echo >> {ran}; echo the-forge-token-1")
    tapfirst.command(*add(site, "~/manager"))
    tapfirst.command(*add(site, str(manager), "--env", "FORGE_TOKEN", name="forge"))
    agent.open(site.page(LOGIN))
    with owner.says("deny"):
        fill(agent)
    assert not ran.exists()
    with owner.says("once"):
        agent.call(
            "run_command", command=f'curl -s -H "Authorization: Bearer $FORGE_TOKEN" {site.origin}/api'
        )
    assert (
        site.at("/api")[0].headers["Authorization"] == "Bearer the-forge-token-1" and ran.read_text() == "\n"
    )


def test_nothing_that_an_agent_can_write_is_what_runs(vault, world, tapfirst, owner):
    vault.create()
    project, ran = tapfirst.home / "project", tapfirst.home / "ran"
    own = tapfirst.data / "agents/default/files"
    for planted in (project / "bin/pass", project / "bin/gpg", own / "pass", project / "get"):
        script(planted, f"touch {ran}; echo planted")
    (project / "hop").symlink_to("/bin/echo")
    (tapfirst.home / "linked").symlink_to(project / "hop")
    (tapfirst.home / "run-by").write_text(f"#!{project}/get\n")
    (tapfirst.home / "run-by").chmod(0o755)
    tapfirst.environment["PATH"] = f"{project}/bin:{own}:{tapfirst.environment['PATH']}"
    site = world.known_site("notes.example")
    tapfirst.command(*add(site, "~/project/get", name="earlier"))
    tapfirst.command("folders", "add", str(project), "--write")
    for command in (
        "~/project/get",
        "sh project/get",
        "sh ~/project/later",
        "~/linked",
        "~/run-by",
        f"{own}/pass",
    ):
        assert "where agents can write" in tapfirst.error(*add(site, command)), command
    assert "not a program" in tapfirst.error(*add(site, "no-such-manager get"))

    tapfirst.command(*add(site, "pass show mail"))
    agent = world.connect()
    agent.open(site.page(LOGIN))
    with owner.says("once"):
        refusal = agent.error("browser_fill_secret", target=agent.ref("textbox", "Password"), name="earlier")
    fill_with_a_tap(agent, owner)
    agent.click("Sign in")
    assert "where agents can write" in refusal and not ran.exists()
    assert [each.fields["password"] for each in site.writes] == [CANARY]


def test_a_script_cannot_add_a_command(tapfirst, web):
    del tapfirst.environment["TAPFIRST_ALLOW_SCRIPTS"]
    site = web.site("notes.example")
    assert "only from a terminal" in tapfirst.error(*add(site, "pass show mail"))
    with_code = ("secret", "add", "mail", "--site", site.name, "--code-command", "pass show code")
    assert "only from a terminal" in tapfirst.attempt(*with_code, piped="long enough").stderr
    with tapfirst.terminal(*add(site, "pass show mail")) as terminal:
        assert terminal.exit_status() == 0
    assert "from `pass show mail`" in tapfirst.command("secret", "list")


def test_only_the_picked_logins_of_an_export_are_saved_and_they_sign_in(
    tapfirst, owner, agent, site, tmp_path
):
    export = tmp_path / "export.csv"
    with export.open("w", newline="") as file:
        csv.writer(file).writerows(
            [
                ["type", "name", "login_uri", "login_username", "login_password", "login_totp"],
                ["login", "mail", f"{site.origin}/login", "ann", CANARY, SEED],
                ["login", "mail", "https://other.example", "bob", "not for agents", ""],
                ["note", "Wifi", "", "", "", ""],
                ["login", "Games/PC", "games.example", "ann", "for the games", "steam://ABCDEFGHIJKLMNOP"],
            ]
        )
    command = ("secret", "import", str(export))
    listed = tapfirst.json(*command)
    assert [(each["name"], each["problem"]) for each in listed] == [
        ("mail", None),
        ("mail 2", None),
        ("Wifi", "it is not a login"),
        ("Games PC", None),
    ]
    for pick, problem in [("1,3", "line 4"), ("1,9", "no entry 9"), ("nowhere.example", "fits no entry")]:
        assert problem in tapfirst.error(*command, "--pick", pick)
    assert tapfirst.json("secret", "list") == []
    with tapfirst.terminal(*command) as terminal:
        terminal.wait_for("Which may agents ask for?")
        terminal.press("1, games.example\n")
        terminal.wait_for("delete the export")
    assert not copies_in(terminal.screen + json.dumps(listed)) and "without its seed" in terminal.screen
    assert [each["replaces"] for each in tapfirst.json(*command)] == [True, False, False, True]
    export.write_text(export.read_text().replace(SEED, "").replace("bob", "bob:2"))
    without_seed, odd_user, *_ = tapfirst.json(*command)
    assert (without_seed["name"], without_seed["replaces"]) == ("mail 2", False)
    assert "without a colon" in odd_user["problem"]
    export.unlink()
    assert [each["name"] for each in tapfirst.json("secret", "list")] == ["Games PC", "mail"]

    page = agent.open(site.page(LOGIN.replace("<button", CODE + "<button") + "<p>not for agents"))
    assert 'as user "ann"' in page and "not for agents" in page
    fill_with_a_tap(agent, owner)
    fill(agent, "Code")
    agent.click("Sign in")
    [sent] = site.writes
    assert sent.fields["password"] == CANARY and sent.fields["code"] in codes_around_now()
    assert files_with_copies(tmp_path) == []
