"""Seeing and undoing what a task did in a working folder."""

import os

from harness.owner import reasons, shown
from harness.waiting import until
from test_outside import allow, run, tree
from test_working_folders import IDENTITY, allow_work_in, git, project, run_in

FILES = {"a.txt": "a\n", "b.txt": "b\n", "tool": "run\n", "src/deep/c.txt": "c\n", ".gitignore": "build/\n"}
HAVOC = r"""
    sed -i s/a/changed/ a.txt; rm b.txt; chmod +x tool; mv src lib; echo more >> lib/deep/c.txt
    ln -s a.txt link; seq 500 | gzip -n > packed.gz; printf 'no end' > $'odd\n"name'; touch empty
    mkdir build; touch build/{1,2}
"""


def undo(computer, task=None, *options):
    return computer.tapfirst.command("undo", task or computer.tapfirst.latest_task()["id"], "--yes", *options)


def diff(computer, *options):
    done = computer.tapfirst.attempt("diff", computer.tapfirst.latest_task()["id"], *options)
    assert done.returncode == 0, done.stderr
    return done


def session(computer, folder, script):
    """A task that waits for a line at each `pause`. It has reached the first when this returns."""
    command = computer.begin(f"set -e; {IDENTITY}; cd {folder}; pause() {{ echo; read; }}; {script}")
    assert command.stdout.readline() == b"\n"
    return command


def go_on(command):
    command.stdin.write(b"\n")
    command.stdin.flush()
    command.stdout.readline()


def test_the_patch_applies_and_undo_restores_the_folder(anyones_computer):
    computer = anyones_computer
    code = project(computer, FILES)
    allow_work_in(computer, code)
    before = tree(code)
    run_in(computer, code, f"git switch -qc fix; {HAVOC} git add -A; git commit -qm Havoc")
    after, done = tree(code), diff(computer)
    assert ".git/" not in done.stdout and "build" not in done.stdout
    assert "2 files that Git ignores, as in build" in done.stderr
    assert "build/1" in diff(computer, "--ignored").stdout

    undo(computer)
    assert tree(code) == before
    undo(computer, None, "--redo")
    assert tree(code) == after
    git(code, "switch", "-q", "main")
    (patch := computer.home / "patch").write_text(done.stdout)
    git(code, "apply", "--cached", str(patch))
    assert git(code, "diff", "--cached", "fix") == ""


def test_the_owners_edits_and_commits_during_a_session_stay(computer):
    code = project(computer, FILES)
    allow_work_in(computer, code)
    script = """
        exec 3> log; echo task | tee a.txt b.txt > /dev/null; git commit -qam Task; pause
        echo later >&3; echo again >> b.txt; echo task > tool; pause"""
    command = session(computer, code, script)
    assert "-a\n+task\n" in diff(computer).stdout
    for name in ["a.txt", "b.txt", "tool", "mine"]:
        (code / name).write_text("mine\n")
    git(code, "add", "mine")
    git(code, "commit", "-qm", "Mine")
    go_on(command)
    go_on(command)
    assert computer.finish(command)[0] == 0
    assert "a.txt" in undo(computer)
    assert [(code / name).read_text() for name in ["a.txt", "b.txt", "tool", "mine"]] == ["mine\n"] * 4
    assert not (code / "log").exists()
    git(code, "fsck", "--strict")
    assert git(code, "log", "--format=%s").split() == ["Mine", "Task", "First"]


def test_a_file_is_the_tasks_for_as_long_as_it_has_it_open(computer):
    code = project(computer, FILES)
    allow_work_in(computer, code)
    # A change of mode waits until the server has let go of b.txt, and the next change notes it as closed.
    script = "exec 3> a.txt; echo task > b.txt; chmod +x tool; touch tool; pause; echo late >&3; pause"
    command = session(computer, code, script)
    (code / "b.txt").write_text("mine\n")
    go_on(command)
    go_on(command)
    computer.finish(command)
    undo(computer)
    assert [(code / name).read_text() for name in ["a.txt", "b.txt"]] == ["a\n", "mine\n"]


def test_tasks_work_at_once_and_beside_an_outside_command(computer, agent):
    code = project(computer, FILES)
    allow_work_in(computer, code)
    allow(computer.tapfirst)
    waits = "touch began; until [ -e go ]; do sleep 0.05; done"
    outside = agent.begin("run_command", command=waits, outside=True)
    until((computer.home / "began").exists, "the outside command")
    first = session(computer, code, "echo one > a.txt; pause; echo one > tool; pause")
    one = computer.tapfirst.latest_task()["id"]
    run_in(computer, code, "echo two > b.txt; echo two >> a.txt")
    assert "+two" in diff(computer).stdout and "+one" not in diff(computer).stdout
    go_on(first)
    go_on(first)
    computer.finish(first)
    (computer.home / "go").touch()
    agent.result(outside)

    def texts():
        return [(code / name).read_text() for name in ["a.txt", "b.txt", "tool"]]

    undo(computer)
    assert texts() == ["one\n", "b\n", "one\n"]
    undo(computer, one)
    assert texts() == ["a\n", "b\n", "run\n"]


def test_a_crash_loses_nothing(computer):
    code = project(computer, FILES)
    allow_work_in(computer, code)
    before = tree(code)
    command = session(computer, code, "rm -r src .git/objects; exec 3> a.txt 4> new; echo half >&3; pause")
    computer.tapfirst.crash()
    command.communicate()
    undo(computer)
    assert tree(code) == before


def test_a_file_too_large_to_save_is_not_lost_unasked(computer, owner):
    code = project(computer)
    for name in ["film", "disk"]:
        (code / name).write_bytes(b"x" * 2_000_000)
    allow_work_in(computer, code)
    computer.tapfirst.set("snapshot-largest-file-mb", "1")
    before = tree(code)
    with owner.says("deny") as cards:
        assert computer.attempt(f"cd {code}; rm film; echo gone > disk")[0] != 0
    (card,) = cards
    assert "disk, which undo cannot bring back" in card["title"] and reasons(card) == ["beyond_undo"]
    assert "snapshot-largest-file-mb is 1" in shown(card)["Not saved, because"]
    undo(computer)
    assert tree(code) == before

    with owner.says("once") as cards:
        run_in(computer, code, "head -c 2000000 /dev/zero > own; echo >> own; echo >> disk; echo >> disk")
    assert len(cards) == 1
    assert "disk" in undo(computer) and (code / "disk").stat().st_size == 2_000_002


def test_a_patch_shows_no_password_and_sends_no_escape_to_a_terminal(computer, agent):
    tapfirst = computer.tapfirst
    tapfirst.attempt("secret", "add", "bank", "--site", "bank.example", piped="tulip-4711-key")
    computer.put("notes", "tulip-4711-key\n")
    allow(tapfirst)
    run(
        agent,
        r"printf 'a\033]0;title\007\rb\n' > escapes; (printf '\0'; cat notes) > packed; echo new >> notes",
    )
    done = diff(computer)
    assert "+++ b/notes" in done.stdout and "+new" in done.stdout and "\033]0;" in done.stdout
    assert "tulip" not in done.stdout and "packed" not in done.stdout
    assert "does not apply to: notes" in done.stderr and "saved password: packed" in done.stderr
    with tapfirst.terminal("diff", tapfirst.latest_task()["id"]) as terminal:
        terminal.wait_for("+a⟨U+001B⟩]0;title⟨U+0007⟩⟨U+000D⟩b")


def test_a_task_that_changed_nothing_has_an_empty_patch(computer):
    computer.run("true")
    done = diff(computer)
    assert done.stdout == "" and "has changed none of your files" in done.stderr
    assert "t_nothing" in computer.tapfirst.error("diff", "t_nothing")


def test_no_change_hides_behind_gits_names(computer):
    code = project(computer)
    git(code, "branch", "other")
    allow_work_in(computer, code)
    run_in(computer, code, "touch HEAD; mkdir objects refs; echo task > a.txt")
    assert "--- a/a.txt\n+++ b/a.txt\n" in diff(computer).stdout
    run_in(computer, code, "git branch -qD other")
    assert "of Git's own" in diff(computer).stderr


def test_a_branch_that_the_owner_starts_from_the_tasks_commit_stays_whole(computer):
    code = project(computer)
    allow_work_in(computer, code)
    run_in(computer, code, "echo task > a.txt; git commit -qam Task")
    git(code, "switch", "-qc", "keep")
    undo(computer)
    assert git(code, "status", "-sb") == "## keep\n M a.txt\n"
    assert git(code, "log", "-1", "--format=%s", "main") == "Task\n"


def test_a_commit_of_the_owners_that_the_task_dropped_comes_back(computer):
    code = project(computer)
    allow_work_in(computer, code)
    script = "git switch -qc fix; echo task > a.txt; git commit -qam Task; pause; git reset -q --hard main"
    command = session(computer, code, script)
    (code / "a.txt").write_text("mine\n")
    git(code, "commit", "-qam", "Mine")
    go_on(command)
    assert computer.finish(command)[0] == 0
    undo(computer)
    git(code, "fsck", "--strict")
    assert git(code, "log", "--format=%s").split() == ["Mine", "Task", "First"]
    assert git(code, "status", "-sb") == "## fix\n"


def test_a_worktree_is_restored_with_its_repository_after_a_push(computer):
    code, branch = project(computer), computer.home / "branch"
    git(code, "worktree", "add", "-qb", "fix", str(branch))
    git(code, "remote", "add", "origin", "/tmp/forge")
    allow_work_in(computer, branch)
    before = tree(branch)
    script = "echo task > a.txt; git commit -qam Task; git init -q --bare /tmp/forge; git push -qu origin fix"
    run_in(computer, branch, script)
    assert "--- a/a.txt\n+++ b/a.txt\n" in diff(computer).stdout
    os.utime(branch / "a.txt", (1e9, 1e9))
    assert git(branch, "status", "-sb") == "## fix...origin/fix\n"
    undo(computer)
    assert tree(branch) == before and git(branch, "status", "-sb") == "## fix\n"
    assert git(branch, "fsck", "--strict", "--unreachable", "--no-reflogs") == ""
