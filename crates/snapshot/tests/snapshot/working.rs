//! Working folders, where each path is announced before it changes.

use std::{fs, process::Command, sync::Arc};

use tapfirst_snapshot::{Bounds, Direction, Fate, SnapshotError, Snapshots, Touch, Wanted, Work};

use crate::{HAVOC, Home, TREE, go_on};

const GIT: &str = "export HOME=$PWD GIT_CONFIG_NOSYSTEM=1; git() { command git -c user.name=n -c user.email=n@example.com \"$@\"; }";

impl Home {
    /// A file whose first line is `open` counts as being written.
    fn work(&self, task: &str) -> Arc<Work> {
        let has_writer =
            |file: &fs::File| Some(std::io::read_to_string(file).is_ok_and(|it| it.starts_with("open\n")));
        let Home { coverage, .. } = self;
        let bounds =
            Bounds { largest_file: coverage.largest_file, most_bytes: coverage.most_bytes, has_writer };
        self.snapshots.records().work(task, bounds)
    }

    fn changes(&self, task: &str, names: &str, touch: Touch, script: &str) {
        let work = self.work(task);
        let announce = |name| work.before_change(&self.path, &self.path.join(name), touch).unwrap();
        let held: Vec<_> = names.split(' ').map(announce).collect();
        self.run(script);
        drop(held);
        work.settle();
    }

    /// Tries the script first, to learn which paths it makes.
    fn changes_anything(&mut self, task: &str, script: &str) {
        let work = self.work(task);
        let announce =
            |path: &std::path::PathBuf| work.before_change(&self.path, path, Touch::Alters).unwrap();
        let trial =
            Home::with(&format!("cd {}; tar c --exclude=./data . | tar xpC $OLDPWD", self.path.display()));
        trial.run(script);
        let moved = |path: std::path::PathBuf| self.path.join(path.strip_prefix(&trial.path).unwrap());
        let paths = self.tree().into_keys().skip(1).chain(trial.tree().into_keys().skip(1).map(moved));
        // Nothing is reached through a link.
        let paths = paths.filter(|path| !path.ancestors().skip(1).any(|above| above.is_symlink()));
        let held: Vec<_> = paths.map(|path| announce(&path)).collect();
        self.run(script);
        drop(held);
        work.settle();
    }

    fn patch(&self, task: &str) -> String {
        let wanted =
            Wanted { home: &self.path, with_ignored: false, largest_file: 1 << 20, most_bytes: 1 << 30 };
        let difference = self.snapshots.records().difference(task, wanted).unwrap();
        assert_eq!(difference.root, self.path);
        difference.files.iter().map(|file| file.patch().unwrap()).collect()
    }

    fn git(&self, script: &str) -> String {
        let done =
            Command::new("bash").args(["-ec", &format!("{GIT}; {script}")]).current_dir(&self.path).output();
        let done = done.unwrap();
        assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
        String::from_utf8(done.stdout).unwrap().trim_end().into()
    }
}

#[test]
fn the_owners_edits_stay_whenever_they_come() {
    let mut home = Home::with("echo old | tee alone before between after untouched");
    home.run("echo mine | tee before");
    home.changes(
        "t",
        "alone before between after",
        Touch::Alters,
        "echo task | tee alone before between after",
    );
    home.run("echo mine | tee between untouched");
    home.changes("t", "alone between", Touch::Alters, "echo again | tee alone between");
    home.run("echo mine > after");
    let done = home.undo("t", Direction::Undo);
    assert_eq!(home.kept(&done), [("after".into(), Fate::ChangedSince)]);
    assert_eq!(["before", "between", "after", "untouched"].map(|name| home.text(name)), ["mine"; 4]);
    assert_eq!(home.text("alone"), "old");
}

#[test]
fn a_file_is_the_tasks_until_it_is_closed_also_after_a_look_at_the_difference() {
    let mut home = Home::with("echo old | tee log saved");
    home.changes("t", "log saved", Touch::Alters, "echo open | tee log saved");
    assert!(home.patch("t").contains("-old\n+open\n"));
    home.run("echo shut 1<> log; echo mine > draft; mv draft saved");
    let done = home.snapshots.undo("t", Direction::Undo, &|_, _| false, &mut go_on).unwrap();
    assert_eq!(home.kept(&done), [("saved".into(), Fate::Doubtful)]);
    assert_eq!([home.text("log"), home.text("saved")], ["old", "mine"]);
}

#[test]
fn a_file_that_is_emptied_as_it_is_being_removed_comes_back() {
    let mut home = Home::with("echo old > f");
    let (work, file) = (home.work("t"), home.path.join("f"));
    let held =
        [Touch::Ends, Touch::Alters].map(|touch| work.before_change(&home.path, &file, touch).unwrap());
    home.run(": > f; rm f");
    drop(held);
    work.settle();
    drop(work);
    home.undo("t", Direction::Undo);
    assert_eq!(home.text("f"), "old");
}

#[test]
fn a_crash_loses_nothing_that_was_there() {
    let mut home = Home::with("echo old | tee a b");
    let work = home.work("t");
    for (name, touch) in [("a", Touch::Alters), ("b", Touch::Ends), ("c", Touch::Alters)] {
        std::mem::forget(work.before_change(&home.path, &home.path.join(name), touch).unwrap());
    }
    home.run("echo new | tee a c; rm b; printf '\\001\\000\\077' >> data/working/*/notes");
    home.snapshots = Snapshots::in_folder(home.path.join("data"));
    home.undo("t", Direction::Undo);
    assert_eq!([home.text("a"), home.text("b")], ["old", "old"]);
    assert!(!home.path.join("c").exists());
}

#[test]
fn a_large_file_is_kept_when_it_is_removed_and_else_must_be_given_up() {
    let mut home = Home::with("yes | head -c 200000 | tee film > disk; echo old > stays");
    let before = home.tree();
    home.changes("t", "film stays", Touch::Ends, "rm film");
    home.changes("t", "stays", Touch::Alters, "echo new > stays");
    let (work, disk) = (home.work("t"), home.path.join("disk"));
    assert!(matches!(
        work.before_change(&home.path, &disk, Touch::Alters),
        Err(SnapshotError::Unsavable { .. })
    ));
    home.undo("t", Direction::Undo);
    assert_eq!(home.tree(), before);
    work.give_up(&disk);
    home.changes("t", "disk", Touch::Alters, "echo more >> disk");
    let done = home.undo("t", Direction::Undo);
    assert_eq!(home.kept(&done), [("disk".into(), Fate::NotCovered)]);
}

#[test]
fn more_new_files_than_are_copied_are_still_shown_undone_and_redone() {
    let mut home = Home::with("true");
    let names = (0..400).map(|number| number.to_string()).collect::<Vec<_>>().join(" ");
    home.changes("t", &names, Touch::Alters, &format!("for name in {names}; do echo $name > $name; done"));
    home.run("test $(ls data/working/* | wc -l) -lt 400");
    assert_eq!(home.patch("t").matches("new file").count(), 400);
    home.changes("later", &names, Touch::Ends, &format!("rm {names}"));
    home.undo("later", Direction::Undo);
    let after = home.tree();
    home.undo("t", Direction::Undo);
    assert_eq!(home.tree().len(), 1);
    home.undo("t", Direction::Redo);
    assert_eq!(home.tree(), after);
    home.changes(
        "again",
        &names,
        Touch::Alters,
        &format!("for name in {names}; do echo $name > $name; done"),
    );
    assert!(home.undo("again", Direction::Undo).paths.is_empty());
}

#[test]
fn a_write_through_a_further_name_is_undone() {
    let mut home = Home::with("echo old > a");
    home.changes("t", "a", Touch::Names, "true");
    home.changes("t", "b", Touch::Alters, "ln a b");
    home.changes("t", "b", Touch::Alters, "echo newer > b");
    home.undo("t", Direction::Undo);
    assert_eq!(home.text("a"), "old");
}

#[test]
fn work_goes_on_and_shows_while_an_outside_command_runs() {
    let mut home = Home::with("echo old > a");
    let recording = home.begin("outside").unwrap();
    home.changes("t", "a", Touch::Alters, "echo new > a");
    assert!(home.patch("t").contains("+new"));
    home.snapshots.finish(recording).unwrap();
}

#[test]
fn work_is_pruned_like_any_snapshot() {
    let mut home = Home::with("touch a");
    home.coverage.most_bytes = 350_000;
    for task in 0..6 {
        home.changes(&format!("t{task}"), "a", Touch::Alters, &format!("yes {task} | head -c 90000 > a"));
    }
    home.snapshots.recover().unwrap();
    assert!(matches!(
        home.snapshots.preview("t0", Direction::Undo, &|_, _| false),
        Err(SnapshotError::Pruned)
    ));
    home.undo("t5", Direction::Undo);
    assert!(home.text("a").starts_with('4'));
}

#[test]
fn an_awkward_tree_is_restored() {
    let mut home = Home::with(TREE);
    let before = home.tree();
    home.changes_anything(
        "t",
        &HAVOC.replace("mkdir shortcut; echo y > shortcut/letter", "true").replace("ln -s away docs;", ""),
    );
    home.undo("t", Direction::Undo);
    assert_eq!(home.tree(), before);
}

#[test]
fn git_applies_the_patch_both_ways() {
    let old = r#"seq 100 > long; printf 'a\rb\r\nc' > ends; echo x | tee gone tool 'with space' turns $'odd\n"\xff'
        printf '\0\1' | tee binary > dropped; printf 'caf\xe9\n' > latin; ln -s a link; ln -s a was; touch empty"#;
    let new = r#"sed -i '2d;50s/$/!/;$a end' long; printf 'a\rB\r\nc\n' > ends; rm gone dropped empty was turns
        chmod +x tool; echo y | tee 'with space' was $'odd\n"\xff' é; seq 999 | gzip -n > binary; touch 'no thing'
        printf 'th\xe9\n' > latin; ln -sfn b link; ln -s c turns; mkdir -p a/b; printf '\0' > a/b/new"#;
    let mut home = Home::with(old);
    let before = home.tree();
    home.changes_anything("t", new);
    let after = home.tree();
    fs::write(home.path.join("data/patch"), home.patch("t")).unwrap();
    home.undo("t", Direction::Undo);
    home.git("git apply data/patch");
    assert_eq!(home.tree(), after);
    home.git(
        "git apply -R --exclude=turns --exclude=was data/patch; rm turns was; echo x > turns; ln -s a was",
    );
    assert_eq!(home.tree(), before);
}

#[test]
fn what_git_ignores_is_summed_up_unless_it_is_tracked() {
    let mut home =
        Home::with("mkdir sub; printf 'build/\n*.log\n' > .gitignore; echo '!keep.log' > sub/.gitignore");
    home.git(
        "git init -q; echo old > tracked.log; git add -f tracked.log; git update-index --index-version 4",
    );
    home.changes_anything(
        "t",
        "mkdir build; touch build/{a,b} x.log sub/keep.log .git/note; echo new > tracked.log",
    );
    let wanted = Wanted { home: &home.path, with_ignored: false, largest_file: 99, most_bytes: 99 };
    let difference = home.snapshots.records().difference("t", wanted).unwrap();
    let shown: Vec<_> = difference.files.iter().map(|file| file.path.to_str().unwrap()).collect();
    assert_eq!(shown, ["sub/keep.log", "tracked.log"]);
    assert_eq!(difference.ignored, [("build".into(), 2), ("x.log".into(), 1)].into());
}

fn committed(by_the_owner_since: &str) -> Home {
    let mut home = Home::with("echo old > a; echo data > .gitignore");
    home.git("git init -qb main; git add .; git commit -qm first");
    let dates = "export GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000'";
    home.changes_anything(
        "t",
        &format!("{GIT}; {dates}; git switch -qc fix; echo new | tee a b; git add .; git commit -qm task"),
    );
    home.git(by_the_owner_since);
    home.undo("t", Direction::Undo);
    home.git("git fsck --strict");
    assert_eq!(home.text("a"), "old");
    home
}

#[test]
fn a_commit_is_undone_also_after_git_has_refreshed_its_index() {
    let home = committed("touch -d 2020-01-01 a; git status");
    assert_eq!(home.git("git status -sb; git log --all --format=%s"), "## main\nfirst");
    assert_eq!(home.git("git fsck --unreachable --no-reflogs"), "");
}

#[test]
fn git_stays_as_it_is_once_the_owner_has_committed() {
    let home = committed("echo mine > c; git add c; git commit -qm mine");
    assert_eq!(home.git("git status -sb; git log --format=%s"), "## fix\n M a\n D b\nmine\ntask\nfirst");
}

#[test]
fn a_tag_of_the_owners_keeps_its_commit() {
    let home = committed("git tag mine");
    assert_eq!(home.git("git status -sb; git log --format=%s mine"), "## main\ntask\nfirst");
}

#[test]
fn a_new_repository_stays_whole_once_the_owner_has_committed() {
    let mut home = Home::with("echo mine > a");
    home.changes_anything("t", &format!("{GIT}; git init -q"));
    home.git("git add a; git commit -qm mine");
    home.undo("t", Direction::Undo);
    assert_eq!(home.git("git fsck --strict; git log --format=%s"), "mine");
}
