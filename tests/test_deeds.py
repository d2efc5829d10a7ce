"""Pushing, publishing and a forge's API with real tools and real Gitea, judged by what it has afterwards."""

import base64
import json
import shutil
import subprocess
import urllib.request
import zipfile

import pytest

from harness import apps
from harness.owner import shown


class Forge:
    def __init__(self, app):
        self.app = app
        self.remote = f"{app.origin}/alice/garden.git"
        self.token = self.call("users/alice/tokens", {"name": "agent", "scopes": ["all"]})["sha1"]

    def call(self, path, body, method="POST"):
        login = base64.b64encode(f"alice:{apps.PASSWORD}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json"}
        address = f"{self.app.origin}/api/v1/{path}"
        request = urllib.request.Request(address, json.dumps(body).encode(), headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return json.load(answer)

    def git(self, *words):
        folder = self.app.data / "data/gitea-repositories/alice/garden.git"
        return subprocess.check_output(["git", "-C", folder, *words], text=True).splitlines()


@pytest.fixture(scope="module")
def forge(tmp_path_factory):
    with apps.running("forge", tmp_path_factory.mktemp("forge")) as app:
        forge = Forge(app)
        forge.call("repos/alice/garden", {"private": True}, "PATCH")
        yield forge


def set_up(computer, forge, site=""):
    computer.put(".gitconfig", "[user]\nname = The Owner\nemail = owner@home.example\n")
    adding = [
        "secret",
        "add",
        "forge",
        "--site",
        forge.app.origin + site,
        "--user",
        "alice",
        "--env",
        "TOKEN",
    ]
    assert computer.tapfirst.attempt(*adding, piped=forge.token).returncode == 0


def shipment(card):
    return card["parts"][0]["shipment"]


def effects(card):
    return {ref["name"]: ref["effect"] for ref in shipment(card)["refs"]}


def files(card):
    return {file["path"]: file["effect"] for file in shipment(card)["files"]}


def test_fetch_push_and_pull_request_take_three_cards(anyones_computer, forge):
    computer, owner = anyones_computer, anyones_computer.world.owner
    set_up(computer, forge)
    branch = f"fix-{len(forge.git('branch'))}"
    request = json.dumps({"title": "Water more", "body": "The beds are dry.", "head": branch, "base": "main"})
    pulls = f"{forge.app.origin}/api/v1/repos/alice/garden/pulls"
    work = f"""set -e; git clone -q git@127.0.0.1:alice/garden.git; cd garden
        git worktree add -qb {branch} ../w; cd ../w
        mkdir beds; seq 500 > beds/front.txt; echo {branch} | tee -a README.md > notes; git add .
        git commit -qm 'Add a bed'; git rm -q notes; git commit -qm 'Drop the notes'
        git fetch -q ssh://git@127.0.0.1:2222/alice/garden.git; git fetch -q ssh://git@127.0.0.1/alice/garden
        cd beds; git push -qu origin HEAD
        curl -fs -H "Authorization: token $TOKEN" --json '{request}' {pulls}"""
    with owner.says("once") as cards:
        computer.run(work)
    key, push, pull = cards
    assert [card["kind"] for card in cards] == ["secret", "send", "send"]
    assert shown(key)["Key goes only to"] == forge.app.name
    assert push["title"] == f"Push to “alice/garden:{branch}” on {forge.app.name}"
    assert effects(push) == {f"refs/heads/{branch}": "create"} and not shipment(push)["unknowns"]
    assert [(it["subject"], it["author"]) for it in shipment(push)["commits"]] == [
        (subject, "The Owner <owner@home.example>") for subject in ("Drop the notes", "Add a bed")
    ]
    assert files(push) == {"README.md": "changed", "beds/front.txt": "added", "notes": "passing"}
    assert pull["title"] == f"Open the pull request “Water more” on {forge.app.name}"
    assert shown(pull).items() >= {"Repository": "alice/garden", "Body": "The beds are dry."}.items()
    assert forge.git("log", "-1", "--format=%s", branch) == ["Drop the notes"]
    assert branch in forge.app.values("select head_branch from pull_request")
    assert subprocess.run(["grep", "-rqF", forge.token, computer.tapfirst.data]).returncode == 1


def test_a_yes_for_the_task_covers_no_force_deletion_or_other_branch(computer, owner, forge):
    set_up(computer, forge)
    agent = computer.world.connect()

    def run(line):
        return agent.call("run_command", command=f"cd garden; {line}")

    commit = "date +%N >> README.md; git commit -qam more"
    with owner.says("once"):
        agent.call("run_command", command=f"git clone -q {forge.remote}")
    with owner.says("task") as cards:
        run(f"git switch -qc topic; {commit}; git push -qu origin topic")
        run(f"head -c 1200K /dev/urandom > large; git add large; {commit}; git gc -q; git push -q")
    assert len(cards) == 1 and forge.git("log", "--format=%s", "main..topic") == ["more", "more"]
    with owner.says("once") as cards:
        run("git tag -am First v1; git push -q origin v1")
    assert effects(cards[0]) == {"refs/tags/v1": "create"} and not shipment(cards[0])["unknowns"]

    before = forge.git("show-ref")
    pushes = [
        "-f origin HEAD~:topic",
        "origin :topic",
        "origin :v1",
        "origin topic:main",
        "-o repo.private=false",
    ]
    with owner.says("deny") as cards:
        run("; ".join([commit, "git branch next", "git reset -q --hard HEAD~"]))
        for push in pushes[:-1]:
            assert "Denied" in run(f"git push -q {push}")
        run(f"git push -q {pushes[-1]} origin next:topic")
        run("git commit -q --amend -m other; git push -qf")
    assert forge.git("show-ref") == before
    assert [(card["kind"], card["verb"], *effects(card).values()) for card in cards] == [
        ("send", "force_push", "force"),
        ("delete", "delete_branch", "delete"),
        ("delete", "delete_tag", "delete"),
        ("send", "push", "advance"),
        ("send", "push", "advance"),
        ("send", "force_push", "force"),
    ]
    # The forge has these commits already, so the push itself holds none.
    assert shipment(cards[3])["commit_count"] == 2 and files(cards[3]) == {
        "README.md": "changed",
        "large": "added",
    }
    assert shown(cards[4])["Option"] == "repo.private=false"

    computer.tapfirst.rule("deny", "send", forge.app.name, "--file-type", "pem")
    assert "Refused" in run(
        "git reset -q --hard @{u}; date > a.pem; git add .; git commit -qm a; git push -q"
    )
    agent.begin(
        "run_command",
        command="cd garden; git commit -q --amend -m Last; git push -qf origin :v1 topic~2:topic",
    )
    owner.next_card()
    text = " ".join(computer.tapfirst.command("cards").replace("┃", "").split())
    assert "this push deletes v1" in text and "this push is forced" in text and "Branch topic (forced" in text


def test_a_push_that_the_forge_turns_down_is_not_recorded_as_done(computer, owner, forge):
    set_up(computer, forge)
    forge.call("repos/alice/garden/branch_protections", {"rule_name": "frozen*", "enable_push": False})
    with owner.says("once"):
        status, _ = computer.attempt(f"git clone -q {forge.remote}; cd garden; git push origin HEAD:frozen")
    assert status != 0 and forge.git("branch", "--list", "frozen") == []
    ended = computer.tapfirst.events("sent")[-1]
    assert (
        ended["outcome"] == "rejected" and "refs/heads/frozen: pre-receive hook declined" in ended["detail"]
    )


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_publishing_shows_package_version_and_files(computer, owner, forge):
    packages = f"{forge.app.origin}/api/packages/alice"
    set_up(computer, forge, "/api/packages/alice/npm/")
    manifest = {"name": "@alice/delete", "version": "1.2.0", "scripts": {"postinstall": "node setup.js"}}
    computer.run(f"mkdir -p p/lib; echo '{json.dumps(manifest)}' > p/package.json; touch p/lib/a.js")
    with zipfile.ZipFile(computer.folder / "beds-2.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("beds/__init__.py", "")
    upload = "-F :action=file_upload -F name=beds -F version=2.0 -F author_email=a@b.example -F content=@$f"
    with owner.says("once") as cards:
        computer.run(f"""set -e; (cd p; npm publish --registry {packages}/npm/); f=$(echo *.whl)
            sum=$(sha256sum < $f | cut -c-64)
            curl -fs --http2 -u "alice:$TOKEN" {upload} -F sha256_digest=$sum {packages}/pypi""")
    _, npm, python = cards
    assert npm["title"] == f"Publish the package “@alice/delete 1.2.0” on {forge.app.name}"
    assert (npm["kind"], list(files(npm))) == ("send", ["lib/a.js", "package.json"])
    assert shown(npm)["Runs on install"] == "node setup.js"
    assert shown(python) == {"Package": "beds", "Version": "2.0"} and list(files(python)) == [
        "beds/__init__.py"
    ]
    published = "select name || ' ' || version from package join package_version on package.id = package_id"
    assert sorted(forge.app.values(published)) == ["@alice/delete 1.2.0", "beds 2.0"]
