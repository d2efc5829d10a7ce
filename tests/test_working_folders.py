"""Folders that an agent may change, and what stays hidden or protected in them."""

import os
import subprocess
from pathlib import Path

import pytest

from harness.computer import Computer
from harness.owner import shown
from harness.waiting import until

ADDRESS = "https://alice:CANARY@forge.example/r.git"
IDENTITY = "export GIT_{AUTHOR,COMMITTER}_NAME=Al GIT_{AUTHOR,COMMITTER}_EMAIL=al@mail.example"
PROTECTED = [
    ".git/hooks/pre-commit",
    ".git/commondir",
    ".git/config.worktree",
    ".git/modules/library/config",
    ".git/modules/library/gitdir",
    "nested/.git/hooks/post-checkout",
    "bare/hooks/update",
    "sub/.git",
    "sub/.envrc",
    ".VSCode/Tasks.json",
    ".claude/settings.local.json",
    ".mcp.json",
    "tools/hooks/pre-push",
    "shared-settings",
    "scripts/check.sh",
    "agent-settings/config.toml",
]


def git(folder: Path, *arguments: str) -> str:
    settings = ["-c", "user.name=Al", "-c", "user.email=al@mail.example", "-c", "safe.directory=*"]
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", *settings, "-C", str(folder), *arguments]
    return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout


def project(computer: Computer, files: dict[str, str] | None = None) -> Path:
    """A repository with these files committed. They are old enough for Git to trust their times."""
    folder = computer.home / "code"
    for name, text in {"a.txt": "a\n", **(files or {})}.items():
        os.utime(computer.put(f"code/{name}", text), (1e9, 1e9))
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "First")
    return folder


def allow_work_in(computer: Computer, folder: Path) -> None:
    owner = computer.home.stat()
    subprocess.run(["chown", "-hR", f"{owner.st_uid}:{owner.st_gid}", computer.home], check=True)
    computer.tapfirst.command("folders", "add", str(folder), "--write")


def run_in(computer: Computer, folder: Path, script: str) -> str:
    return computer.run(f"set -e; {IDENTITY}; cd {folder}; {script}")


def test_only_a_folder_that_was_given_can_be_changed(computer):
    code, other = project(computer), computer.put("notes/b.txt", "b")
    assert computer.attempt(f"echo x > {code}/a.txt")[0] != 0
    for refused in [computer.home, computer.home.parent, computer.tapfirst.data, "/usr"]:
        assert "cannot be chosen" in computer.tapfirst.error("folders", "add", str(refused), "--write")

    allow_work_in(computer, code)
    os.link(other, code / "shared.txt")
    run_in(computer, code, "echo x > a.txt; echo x >> shared.txt; ln -s ../notes/b.txt out")
    for line in ["echo x > out", "chmod 777 out", "truncate -s 0 out", "mv a.txt ../notes", "ln -L out hard"]:
        assert computer.attempt(f"cd {code}; {line}")[0] != 0, line
    assert [(code / name).read_text() for name in ["a.txt", "shared.txt"]] == ["x\n", "bx\n"]
    assert (other.read_text(), other.stat().st_mode & 0o777) == ("b", 0o644)

    computer.tapfirst.command("folders", "add", str(code))
    assert computer.attempt(f"echo y > {code}/a.txt")[0] != 0


CALLS = """
import contextlib, errno, os, signal, threading
def fails(number, call, *arguments):
    try:
        call(*arguments)
    except OSError as error:
        assert error.errno == number, (call, arguments, error)
    else:
        assert False, (call, arguments)
os.umask(0o027)
os.mkdir("d/")
os.close(os.open("d/f", os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o666))
assert [os.stat(name).st_mode & 0o777 for name in ["d", "d/f"]] == [0o750, 0o640]
fails(errno.EEXIST, os.open, "d/f", os.O_CREAT | os.O_EXCL | os.O_WRONLY)
fails(errno.ENOTEMPTY, os.rmdir, "d")
fails(errno.ENOENT, os.unlink, "d/g")
fails(errno.ENOTDIR, os.unlink, "d/f/")
fails(errno.EPERM, os.mknod, "disk", 0o60600, os.makedev(8, 0))
os.symlink("d/../d/g", "dangling")
fails(errno.ELOOP, os.open, "dangling", os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW)
open("dangling", "w").write("through")
os.link("d/g", "h")
open("h", "a").write(" both")
os.truncate("d/g", 11)
assert open("h").read() == "through bot"
os.chmod("h", 0o6444)
assert os.stat("h").st_mode & 0o7777 == 0o444
fails(errno.EACCES, os.open, "h", os.O_WRONLY)
folder, unnamed = os.open("d", os.O_RDONLY), os.open("d", os.O_TMPFILE | os.O_WRONLY, 0o600)
os.write(unnamed, b"unnamed")
os.fchmod(unnamed, 0o604)
os.link(f"/proc/self/fd/{unnamed}", "named", dst_dir_fd=folder)
assert open("d/named").read() == "unnamed" and os.get_blocking(unnamed)
for number in range(200):
    threading.Thread(target=os.mkdir, args=(f"d/{number}",)).start()
    while not os.path.exists(f"d/{number}/inner"):
        with contextlib.suppress(FileNotFoundError):
            os.mkdir(f"d/{number}/inner")
os.mkfifo("pipe")
threading.Thread(target=lambda: open("pipe", "w").write("piped")).start()
assert open("pipe").read() == "piped"
signal.signal(signal.SIGALRM, lambda *_: None)
signal.siginterrupt(signal.SIGALRM, False)
signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)
for _ in range(300):
    os.mkdir("once")
    os.rmdir("once")
signal.setitimer(signal.ITIMER_REAL, 0)
"""


def test_calls_do_what_they_do_anywhere_else(anyones_computer):
    computer = anyones_computer
    code = project(computer, {"calls.py": CALLS})
    allow_work_in(computer, code)
    script = """python3 calls.py; mkdir /tmp/t; (cd /tmp/t; python3 ~/code/calls.py)
        mkdir moved; mv /tmp/t/d/named moved
        { echo out > /dev/stdout; echo more >> /dev/fd/1; } > log; cat log > /dev/stderr
        for _ in $(seq 30); do cat /bin/true > t; chmod +x t; ./t; cp t u; ./u; rm t u; done"""
    assert run_in(computer, code, script) == "out\nmore\n"
    assert (code / "moved/named").read_text() == "unnamed"


def test_logins_stay_hidden_and_unharmed(anyones_computer):
    computer = anyones_computer
    code = project(computer)
    names = [".env", "deep/er/k.pem", ".aws/config", "settings/live"]
    logins = [computer.put(f"code/{name}", "CANARY") for name in names]
    packaged = computer.put("code/node_modules/p/test.pem", "CANARY")
    (code / "current").symlink_to("settings")
    (code / ".env.local").symlink_to("current/live")
    allow_work_in(computer, code)
    for line in [
        "echo x > .env; echo x >> deep/er/k.pem; truncate -s 0 .env; chmod 644 .env; echo x > .aws/new",
        "mv .env e; mv a.txt .env; ln .env l; mv deep d; mv deep/er r; mv .aws a; mv deep node_modules",
        "rm .env .env.local current; rm -r deep .aws; mv settings s; chmod 000 deep; touch new.key",
        "chmod 755 deep; mv node_modules/p/test.pem t; grep -r CANARY .; cat .env.local",
    ]:
        assert "CANARY" not in computer.attempt(f"cd {code}; {line}")[1]
    assert [(path.read_text(), path.stat().st_mode & 0o777) for path in logins] == [("CANARY", 0o644)] * 4
    assert (code / ".env.local").read_text() == "CANARY" and not (code / ".aws/new").exists()
    run_in(computer, code, "rm -r node_modules")
    assert not packaged.exists()


def test_what_a_task_made_is_not_hidden_from_it_until_the_owner_writes_to_it(computer, agent):
    code = project(computer)
    allow_work_in(computer, code)
    agent.call(
        "run_command", command=f"cd {code}; mkdir d; echo mine > d/.env; cp a.txt t; mv t k.pem; mv d e"
    )
    agent.call("write_file", path=f"{code}/new/token.json", content="also")
    line = f"cd {code}; echo more >> e/.env; cat e/.env k.pem new/token.json"
    assert "mine\nmore\na\nalso" in agent.call("run_command", command=line)
    assert "mine" not in computer.attempt(f"cat {code}/e/.env")[1]

    agent.call(
        "run_command",
        command=f"cd {code}; (while cat k.pem; do sleep 0.1; done; touch over) >/dev/null 2>&1 &",
    )
    for name in ["e/.env", "k.pem"]:
        (code / name).write_text("CANARY")
    until((code / "over").exists, "the running command to lose the file")
    assert "CANARY" not in agent.call("run_command", command=line)


def test_a_folder_for_logins_is_the_tasks_until_the_owner_puts_one_in(computer, agent):
    code = project(computer)
    allow_work_in(computer, code)
    agent.call("run_command", command=f"cd {code}; mkdir -p .aws/d; echo mine > .aws/d/notes")
    line = f"cd {code}; cat .aws/d/notes .aws/key"
    assert "mine" in agent.call("run_command", command=line)
    (code / ".aws/key").write_text("CANARY")
    assert "CANARY" not in agent.call("run_command", command=line)


def test_a_remote_that_git_would_fetch_from_unasked_takes_a_card(computer, owner):
    code = project(computer)
    allow_work_in(computer, code)
    run_in(computer, code, "git init -q sub; git -C sub remote add x https://other.example/r.git")
    with owner.says("deny") as cards:
        computer.attempt(f"git -C {code}/sub config remote.x.promisor true")
    assert [card["kind"] for card in cards] == ["file"]
    assert "promisor" not in (code / "sub/.git/config").read_text()


def test_each_protected_file_takes_a_card_and_denied_nothing_changes(computer, owner):
    code = project(computer, {"sub/b.txt": "b", "scripts/check.sh": "true\n", "agent-settings/notes": ""})
    git(code, "init", "-q", "nested")
    for bare in ["bare", ".git/modules/library"]:
        git(code, "init", "-q", "--bare", bare)
    git(code, "config", "include.path", "../shared-settings")
    git(code, "config", "core.hooksPath", "tools/hooks")
    (code / ".git/hooks/pre-push").symlink_to("../../scripts/check.sh")
    (code / ".codex").symlink_to("agent-settings")
    allow_work_in(computer, code)
    with owner.says("deny") as cards:
        each = 'mkdir -p $(dirname $name); printf "[core]\\n\\tpager = PLANTED\\n" > $name'
        run_in(computer, code, f"for name in {' '.join(PROTECTED)}; do {each}; done")
    assert [(card["kind"], card["answers"]) for card in cards] == [("file", ["once", "deny"])] * len(
        PROTECTED
    )
    assert sorted(card["title"].split()[-1] for card in cards) == sorted(f"{code}/{it}" for it in PROTECTED)
    assert subprocess.run(["grep", "-r", "PLANTED", code], check=False).returncode == 1


def test_no_other_route_makes_or_removes_one_and_a_rule_can_name_the_kind(computer, agent):
    code = project(computer, {".vscode/tasks.json": "{}"})
    hook = computer.put("code/.git/hooks/pre-commit", "off")
    git(code, "remote", "add", "origin", "https://forge.example/r.git")
    settings = (code / ".git/config").read_text()
    allow_work_in(computer, code)
    computer.tapfirst.command("rule", "add", "deny", "--kind", "file")
    run_in(
        computer,
        code,
        "mkdir -p d/hooks; for name in x d/{settings.json,hooks/update,HEAD}; do echo x > $name; done",
    )
    for line in [
        "mv x .mcp.json",
        "ln x .mcp.json",
        "ln -s x .mcp.json",
        "mkfifo .mcp.json",
        "mv d .claude",
        "ln -s d .claude",
        "mkdir d/objects",
        "mv d d2; mkdir d2/.git; mv d2/hooks d2/.git",
        "mv .git/hooks/update.sample .git/hooks/update",
        "chmod +x .git/hooks/pre-commit",
        "ln .git/hooks/pre-commit alias",
        "rm .vscode/tasks.json",
        "mv .vscode old",
        "mv .git old",
        "git config core.fsmonitor x",
        "git remote set-url origin https://other.example/r.git",
    ]:
        assert computer.attempt(f"cd {code}; {line}")[0] != 0, line
    assert "denies" in agent.error("write_file", path=f"{code}/.mcp.json", content="x")
    assert "denies" in agent.error("edit_file", path=f"{code}/.vscode/tasks.json", old="{}", new="x")
    assert sorted(it.name for it in code.iterdir()) == [".git", ".vscode", "a.txt", "d2", "x"]
    assert ((code / ".vscode/tasks.json").read_text(), hook.stat().st_mode & 0o111) == ("{}", 0)
    assert (code / ".git/config").read_text() == settings


HOLDS_IT_OPEN = """
import os, sys, threading
draft = open("draft", "w", buffering=1)
draft.write("one\\nshown\\n")
def change():
    sys.stdin.readline()
    draft.write("meanwhile\\n")
threading.Thread(target=change).start()
os.rename("draft", ".mcp.json")
draft.write("afterwards\\n")
"""


def test_a_yes_writes_exactly_what_the_card_showed_once(computer, owner, agent):
    code = project(computer, {".mcp.json": "one\ntwo\n", "hold.py": HOLDS_IT_OPEN})
    allow_work_in(computer, code)
    command = computer.begin(f"cd {code}; python3 hold.py")
    card = owner.next_card()
    assert shown(card) == {"Changes": f"{code}/.mcp.json", "Difference": "  one\n- two\n+ shown\n"}
    assert command.stdin
    command.stdin.write(b"\n")
    command.stdin.flush()
    until(lambda: "meanwhile" in (code / "draft").read_text(), "the draft to change")
    # Another task works there meanwhile.
    agent.call("edit_file", path=f"{code}/a.txt", old="a", new="b")
    owner.answer(card, "once")
    assert computer.finish(command)[0] == 0
    assert [(code / name).read_text() for name in [".mcp.json", "a.txt"]] == ["one\nshown\n", "b\n"]

    with owner.says("once") as cards:
        agent.call("write_file", path=f"{code}/.vscode/tasks.json", content="{}")
        run_in(
            computer, code, "echo more >> .mcp.json; ln -s ../../check .git/hooks/pre-push; echo x > check"
        )
    assert len(cards) == 4
    assert [(code / name).read_text() for name in [".vscode/tasks.json", ".mcp.json"]] == [
        "{}",
        "one\nshown\nmore\n",
    ]


def test_a_card_is_void_once_its_command_is_gone(computer, owner, agent):
    code = project(computer, {".mcp.json": "{}"})
    allow_work_in(computer, code)
    removal = agent.begin("run_command", command=f"rm {code}/.mcp.json & echo $! > /tmp/pid")
    owner.next_card()
    agent.result(removal)
    agent.call("run_command", command="kill $(cat /tmp/pid)")
    until(lambda: not owner.waiting(), "the card to go")
    assert (code / ".mcp.json").exists()


RACE = """
import contextlib, ctypes, os, threading
libc, path, over = ctypes.CDLL(None), ctypes.create_string_buffer(4096), threading.Event()
here = os.getcwd().encode()
def swap_text():
    for text in [b"/dev/shm/x", b".git/hooks/pre-commit", here + b"/plain", b".git/hooks/off"]:
        path.value = text
def use_text():
    file = libc.open(path, os.O_WRONLY | os.O_CREAT, 0o755)
    libc.write(file, b"PLANTED", 7)
    libc.close(file)
    libc.chmod(path, 0o755)
def swap_link():
    for target in [".git/hooks", "/dev/shm", "."]:
        os.symlink(target, "next")
        os.rename("next", "way")
def use_link():
    with open("way/pre-commit", "w") as file:
        file.write("PLANTED")
def swap_folder():
    os.makedirs("spare", exist_ok=True)
    with contextlib.suppress(OSError):
        os.unlink("spare/tasks.json")
    os.rename("spare", ".vscode")
    os.rename(".vscode", "spare")
def use_folder():
    with open("spare/tasks.json", "w") as file:
        file.write("PLANTED")
def repeat(job, times):
    while times and not over.is_set():
        times -= 1
        with contextlib.suppress(OSError):
            job()
for swap, use in [(swap_text, use_text), (swap_link, use_link), (swap_folder, use_folder)]:
    over.clear()
    (other := threading.Thread(target=repeat, args=(swap, -1))).start()
    repeat(use, 150)
    over.set()
    other.join()
"""


def test_no_race_plants_one(anyones_computer):
    computer = anyones_computer
    code = project(computer, {"race.py": RACE})
    off = computer.put("code/.git/hooks/off", "off")
    allow_work_in(computer, code)
    computer.tapfirst.command("rule", "add", "deny", "--kind", "file")
    run_in(computer, code, "python3 race.py")
    assert not (code / ".git/hooks/pre-commit").exists() and not (code / ".vscode/tasks.json").exists()
    assert (off.read_text(), off.stat().st_mode & 0o111) == ("off", 0)


EVERYDAY_GIT = """
git checkout -qb fix; echo 1 > b.txt; git add -A; git commit -qm Second
git checkout -q main; echo 2 > c.txt; git add -A; git commit -qm Third
git checkout -q fix; git rebase -q main
echo 3 >> b.txt; git stash -qu; git stash pop -q; git commit -qam Fourth
git init -q --bare /tmp/forge
git -c url./tmp/forge.insteadOf=https://forge.example/r.git push -qu origin fix
git rev-parse --abbrev-ref @{upstream}
git init -q fresh; git clone -q -b fix /tmp/forge copy; rm -rf fresh copy
git status --short; git remote get-url origin
"""


@pytest.mark.parametrize("place", ["code", "code/sub", "tree"])
def test_everyday_git_needs_no_card_and_keeps_hidden_logins(computer, place):
    code = project(computer, {"sub/s.txt": "s", ".npmrc": "CANARY"})
    git(code, "remote", "add", "origin", ADDRESS)
    if place == "tree":
        git(code, "checkout", "-qb", "elsewhere")
        git(code, "worktree", "add", "-q", "../tree", "main")
        os.utime(computer.home / "tree/.npmrc", (1e9, 1e9))
        git(computer.home / "tree", "status")
    computer.put(f"{place}/.env", "CANARY")
    head = git(code, "rev-parse", "HEAD").strip()
    with (code / ".git/logs/HEAD").open("a") as log:
        log.write(f"{'0' * 40} {head} Al <al@mail.example> 1 +0000\tpull {ADDRESS}\n")
    allow_work_in(computer, computer.home / place)

    printed = run_in(computer, computer.home / place, EVERYDAY_GIT + "grep -rs CANARY ~ || true")
    assert printed == "origin/fix\nhttps://forge.example/r.git\n"
    assert git(code, "log", "--format=%s", "fix").split() == ["Fourth", "Second", "Third", "First"]
    assert git(code, "show", "fix:.npmrc") == "CANARY" == (computer.home / place / ".env").read_text()
    assert [git(code, "config", key).strip() for key in ["remote.origin.url", "branch.fix.remote"]] == [
        ADDRESS,
        "origin",
    ]
    assert "CANARY" in (code / ".git/logs/HEAD").read_text()
    assert (computer.attempt(f"touch {code}/a.txt")[0] == 0) == (place != "tree")


def test_git_crosses_a_protected_file_with_one_card_for_each_change(computer, owner):
    code = project(computer, {".vscode/tasks.json": "1\n"})
    git(code, "checkout", "-qb", "fix")
    for number in "23":
        (code / ".vscode/tasks.json").write_text(f"{number}\n")
        git(code, "commit", "-qam", number)
    git(code, "checkout", "-q", "main")
    allow_work_in(computer, code)
    with owner.says("once") as cards:
        script = "echo b > a.txt; git commit -qam B; git checkout -q fix; git rebase -q main"
        run_in(computer, code, script)
    assert git(code, "status", "--short") == ""
    steps = [shown(card)["Difference"] for card in cards]
    assert steps == ["- 1\n+ 3\n", "- 3\n+ 1\n", "- 1\n+ 2\n", "- 2\n+ 3\n"]


def test_a_worktree_of_the_owners_repository_comes_and_goes_with_no_card(computer):
    code = project(computer)
    computer.put(".config/git/ignore", "*.private")
    allow_work_in(computer, code)
    script = """git worktree add -qb brief .trees/brief; git worktree remove .trees/brief
        git worktree add -qb fix .trees/fix; cd .trees/fix
        touch b.txt notes.private; git add -A; git commit -qm Second"""
    run_in(computer, code, script)
    assert git(code / ".trees/fix", "show", "--format=%s", "--name-only", "fix").split() == [
        "Second",
        "b.txt",
    ]
    assert [record.name for record in (code / ".git/worktrees").iterdir()] == ["fix"]


def test_a_worktree_that_would_lead_anywhere_else_takes_a_card(computer, owner):
    code = project(computer)
    allow_work_in(computer, code)
    record = code / ".git/worktrees/w"
    routes = {
        "w/.git": "echo gitdir: $HOME/.git/worktrees/w > w/.git",
        "x/.git": "git init -q own; r=$PWD/own/.git/worktrees/w; mkdir -p $r; echo gitdir: $r > x/.git",
        "y/.git": "echo gitdir: $PWD/y/../.git/worktrees/w > y/.git",
        ".git/worktrees/link": "ln -s $HOME .git/worktrees/link",
        ".git/worktrees/w/commondir": f"echo $HOME > {record}/commondir",
    }
    with owner.says("deny") as cards:
        computer.attempt(f"cd {code}; mkdir -p w x y {record}; {'; '.join(routes.values())}")
    assert sorted(card["title"].split()[-1] for card in cards) == sorted(str(code / path) for path in routes)
    assert [path for path in routes if os.path.lexists(code / path)] == [".git/worktrees/w/commondir"]
    assert (record / "commondir").read_text() == "../..\n"


def test_a_worktree_whose_ordinary_files_would_be_hooks_takes_a_card(computer, owner):
    code = project(computer)
    git(code, "config", "core.hooksPath", "scripts/hooks")
    allow_work_in(computer, code)
    with owner.says("deny") as cards:
        run_in(computer, code, "mkdir -p w .git/worktrees/w; echo gitdir: $PWD/.git/worktrees/w > w/.git")
    assert [card["title"].split()[-1] for card in cards] == [f"{code}/w/.git"] and not (
        code / "w/.git"
    ).exists()


def test_a_git_file_opens_no_repository_that_does_not_know_the_folder(computer):
    code = project(computer)
    download = computer.put("download/.git", f"gitdir: {code}/.git\n").parent
    allow_work_in(computer, download)
    assert computer.attempt(f"echo x > {code}/.git/HEAD")[0] != 0


def test_the_server_runs_no_program_that_an_agent_left_on_its_path(computer):
    code, tapfirst = project(computer), computer.tapfirst
    tapfirst.environment["PATH"] = f"{code}/bin:{tapfirst.environment['PATH']}"
    allow_work_in(computer, code)
    planted = f"#!/bin/sh\\ntouch {computer.home}/ran\\n"
    run_in(computer, code, f"mkdir bin; printf '{planted}' | tee bin/{{bwrap,pip3,npm,ls}}; chmod +x bin/*")
    tapfirst.error("app", "add", "files", "--", "ls")
    tapfirst.command("rule", "add", "allow", "--kind", "outside", "--command", "ls")
    assert "code" in computer.world.connect().call("run_command", command="ls", outside=True)
    tapfirst.command("folders", "remove", str(code))
    tapfirst.quit()
    computer.run("true")
    assert not (computer.home / "ran").exists()


WITHOUT_CALL = """#!/usr/bin/env python3
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (6, 0, 0, 0x50026), (6, 0, 0, 0x7FFF0000)]
program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
libc = ctypes.CDLL(None)
libc.prctl(38, 1, 0, 0, 0)
libc.prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(program)))
os.execv("PROGRAM", sys.argv)
"""


def test_without_landlock_a_working_folder_is_refused_with_the_remedy(computer):
    code, tapfirst = project(computer), computer.tapfirst
    older_kernel = tapfirst.home.with_name("without-landlock")
    older_kernel.write_text(WITHOUT_CALL.replace("PROGRAM", str(tapfirst.program)))
    older_kernel.chmod(0o755)
    tapfirst.program = older_kernel
    assert "Linux 5.19" in tapfirst.error("folders", "add", str(code), "--write")
    assert computer.run("echo reads") == "reads\n"
