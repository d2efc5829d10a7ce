"""A backup restores whole into a fresh installation, and nowhere else."""

import io
import os
import sqlite3
import tarfile
import urllib.error
from contextlib import closing

import pytest

from harness.api import Api
from harness.installation import BINARY
from harness.terminal import Terminal

LISTS = ["settings", "agent", "rule list", "secret", "price", "spending", "tasks", "device"]


def move_house(tapfirst):
    tapfirst.quit()
    tapfirst.data.rename(tapfirst.data.with_name("old"))


def refusal(tapfirst, backup):
    result = tapfirst.without_server("restore", str(backup))
    assert result.returncode == 1, result.stdout
    return result.stderr


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup.tar.gz"


def test_backup_restores_whole(world, tapfirst, site, backup):
    tapfirst.attempt("secret", "add", "mail", "--site", site.name, piped="correct horse 9")
    tapfirst.command("agent", "add", "clerk", "--monthly-limit", "3")
    tapfirst.command("price", "set", "ollama:own", "--input", "0", "--output", "0")
    tapfirst.set("monthly-limit", "12,50")
    device = Api(tapfirst)
    run = world.run("Sign in")
    run.open(site.page("<script>document.cookie = 'session=alice; max-age=1000'</script>"))
    assert run.finish() == 0
    files = tapfirst.data / "agents/default/files"
    letter = files / ("long folder " * 12) / "lettre é.sh"
    letter.parent.mkdir()
    letter.write_text("Dear all")
    letter.chmod(0o750)
    (files / "link").symlink_to(tapfirst.log)
    (files / "empty").mkdir()
    os.mkfifo(files / "pipe")
    world.owner.until(lambda: not tapfirst.latest_task()["has_screen"], "the page to close")
    before = [tapfirst.json(*command.split()) for command in LISTS], tapfirst.events("model_called")

    tapfirst.command("backup", str(backup))
    assert backup.stat().st_mode & 0o777 == 0o600
    move_house(tapfirst)
    assert tapfirst.json("tasks") == []
    tapfirst.attempt("doctor")
    assert "tapfirst quit" in refusal(tapfirst, backup)
    tapfirst.quit()
    assert tapfirst.without_server("restore", str(backup)).returncode == 0

    assert ([tapfirst.json(*command.split()) for command in LISTS], tapfirst.events("model_called")) == before
    assert device.get("/api/cards") == []
    assert (letter.read_text(), letter.stat().st_mode & 0o777) == ("Dear all", 0o750)
    assert (files / "link").readlink() == tapfirst.log and (files / "empty").is_dir()
    assert (tapfirst.data / "sealing.key").stat().st_mode & 0o077 == 0
    # Only a secret that can be unsealed is masked.
    assert "It is ••••." in world.connect().open(site.page("It is correct horse 9.", "/later"))
    assert site.at("/later")[0].headers["Cookie"] == "session=alice"


def test_task_carries_on_through_a_backup_and_comes_back_to_resume(world, tapfirst, agent, site, backup):
    agent.open(site.page("Still here"))
    assert "was using its browser" in tapfirst.attempt("backup", str(backup)).stderr
    assert "Still here" in agent.outline()
    agent.close()
    move_house(tapfirst)
    assert tapfirst.without_server("restore", str(backup)).returncode == 0
    assert tapfirst.latest_task()["state"] == "to_resume"
    assert "Still here" in world.connect().open(site.origin)


def test_backup_never_goes_where_an_agent_could_read_it(tapfirst, tmp_path):
    folders = [tapfirst.home / "Documents", tapfirst.home / ".backups", tmp_path / "shared"]
    for folder in folders:
        folder.mkdir()
    documents, hidden, shared = folders
    (tmp_path / "link").symlink_to(documents)
    tapfirst.command("folders", "add", str(shared))
    for folder in (tapfirst.home, documents, shared, tmp_path / "link"):
        assert "agent default could read" in tapfirst.error("backup", str(folder / "all.tar.gz")), folder
    assert not [*documents.iterdir(), *shared.iterdir()]
    tapfirst.command("backup", str(hidden / "all.tar.gz"))


def test_nothing_is_overwritten(tapfirst, site, backup):
    tapfirst.command("backup", str(backup))
    assert "exists already" in tapfirst.error("backup", str(backup))
    assert "inside the data folder" in tapfirst.error("backup", str(tapfirst.data / "backup"))
    tapfirst.rule("deny", "purchase", site.name)
    tapfirst.quit()
    assert "holds data already" in refusal(tapfirst, backup)
    assert len(tapfirst.json("rule", "list")) == 2


def test_damaged_or_newer_backup_is_refused_and_changes_nothing(tapfirst, site, backup, tmp_path):
    tapfirst.command("backup", str(backup))
    move_house(tapfirst)
    sound, bad = backup.read_bytes(), tmp_path / "bad"
    with tarfile.open(backup) as archive:
        members = {each.name: archive.extractfile(each).read() for each in archive if each.isfile()}

    def archive_with(changes):
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            for name, content in {**members, **changes}.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        return packed.getvalue()

    def flipped(at):
        return sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :]

    bad.write_bytes(members["tapfirst.db"])
    with closing(sqlite3.connect(bad)) as database:
        database.execute("PRAGMA user_version = 999")
    for content, problem in [
        (archive_with({"tapfirst.db": bad.read_bytes()}), "newer"),
        (archive_with({"tapfirst-backup": b"2"}), "newer"),
        (archive_with({"tapfirst-backup": b""}), "damaged"),
        (archive_with({"tapfirst.db": members["tapfirst.db"][:20_000]}), "damaged"),
        (b"", "damaged"),
        (b"Dear diary", "damaged"),
        (sound[:-4], "damaged"),
        (sound[: len(sound) // 2], "damaged"),
        (flipped(len(sound) // 2), "damaged"),
        (flipped(len(sound) - 6), "damaged"),
    ]:
        bad.write_bytes(content)
        assert problem in refusal(tapfirst, bad)
        assert {each.suffix for each in tapfirst.data.iterdir()} == {".lock"}
    assert tapfirst.without_server("restore", str(backup)).returncode == 0


def test_only_the_owner_at_a_terminal_backs_up_or_restores(tapfirst, backup):
    device = Api(tapfirst)
    with pytest.raises(urllib.error.HTTPError, match="400"):
        device.post("/api/backup", file=str(backup))
    tapfirst.quit()
    del tapfirst.environment["TAPFIRST_ALLOW_SCRIPTS"]
    assert "only from a terminal" in tapfirst.error("backup", str(backup)) and not backup.exists()
    with tapfirst.terminal("backup", str(backup)) as terminal:
        assert terminal.exit_status() == 0
    move_house(tapfirst)
    assert "only from a terminal" in refusal(tapfirst, backup)
    with closing(Terminal([BINARY, "restore", str(backup)], tapfirst.environment)) as terminal:
        assert terminal.exit_status() == 0
    assert len(tapfirst.json("device")) == 1
