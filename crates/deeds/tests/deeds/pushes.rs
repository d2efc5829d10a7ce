use std::{
    collections::BTreeSet,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

use proptest::{collection::vec, prelude::*, sample::Index};
use tapfirst_classify::{Change, RefEffect, Shipment, Unknown};
use tapfirst_deeds::{Disk, PushReport, describe_push};
use tempfile::TempDir;

use crate::{damaged, read, seeded};

struct Repository(TempDir);

impl Disk for Repository {
    fn open(&self, path: &Path) -> Option<File> {
        File::open(path).ok()
    }

    fn list(&self, folder: &Path) -> Vec<PathBuf> {
        fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
    }
}

impl Repository {
    fn new(format: &str) -> Self {
        let repository = Self(TempDir::new().unwrap());
        repository.run(&format!("git init -qb main --object-format={format}"));
        repository
    }

    /// Three commits, of which the later ones are deltas.
    fn sample(format: &str) -> Self {
        let repository = Self::new(format);
        repository.run("mkdir d; for n in 1 2 3; do seq ${n}000 > d/long; echo $n > $n; git add .; git commit -qm c$n; done");
        repository
    }

    fn run(&self, line: &str) -> Vec<u8> {
        let mut shell = Command::new("sh");
        shell.args(["-ec", line]).current_dir(&self.0).env("GIT_CONFIG_GLOBAL", "/dev/null");
        for role in ["AUTHOR", "COMMITTER"] {
            shell.envs([
                (format!("GIT_{role}_NAME"), "Ann"),
                (format!("GIT_{role}_EMAIL"), "ann@home.example"),
            ]);
            shell.env(format!("GIT_{role}_DATE"), "@1700000000 +0000");
        }
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    fn words(&self, line: &str) -> Vec<String> {
        String::from_utf8(self.run(line)).unwrap().split_whitespace().map(String::from).collect()
    }

    /// As Git sends it, with these further objects.
    fn push(&self, old: &str, new: &str, more: &str) -> Vec<u8> {
        let command = format!(
            "{} refs/heads/main\0 report-status",
            self.words(&format!("git rev-parse {old} {new}")).join(" ")
        );
        let pack = self.run(&format!("git rev-parse {new} ^{old} {more} | git pack-objects -q --revs --thin --delta-base-offset --stdout"));
        [format!("{:04x}{command}0000", command.len() + 4).into_bytes(), pack].concat()
    }

    fn card(&self, push: &[u8], is_at_hand: bool) -> Change {
        let folders = [self.0.path().join(".git")];
        let local = is_at_hand.then_some((self as &dyn Disk, &folders[..]));
        let line = "POST https://forge.example/shop/checkout.git/git-receive-pack";
        read(line, "application/x-git-receive-pack-request", push, |request, change| {
            describe_push(request, change, true, local)
        })
    }
}

fn paths(shipment: &Shipment) -> Vec<&str> {
    shipment.files.iter().map(|file| &*file.path).collect()
}

#[test]
fn a_thin_pack_is_read_with_loose_or_packed_objects_of_either_hash() {
    for repository in ["sha1", "sha256"].map(Repository::sample) {
        for step in ["true", "git gc -q"] {
            repository.run(step);
            let card = repository.card(&repository.push("HEAD~2", "HEAD", ""), true);
            assert!(card.legible && !card.kind.buys());
            assert_eq!(paths(&card.shipment.unwrap()), ["2", "3", "d/long"]);
        }
    }
}

#[test]
fn what_cannot_be_told_is_said_and_no_grant_covers_it() {
    let repository = Repository::sample("sha1");
    let told = |push: Vec<u8>, is_at_hand| {
        let card = repository.card(&push, is_at_hand);
        assert!(!card.legible);
        let shipment = card.shipment.unwrap();
        (shipment.refs[0].effect, shipment.unknowns)
    };
    assert_eq!(told(repository.push("HEAD~", "HEAD", ""), false), (RefEffect::Advance, vec![Unknown::Files]));
    assert_eq!(
        told(repository.push("HEAD", "HEAD~", ""), false),
        (RefEffect::MaybeForce, vec![Unknown::Commits])
    );
    let stray = repository.push("HEAD~", "HEAD", "$(echo stray | git hash-object -w --stdin)");
    assert_eq!(told(stray, true), (RefEffect::Advance, vec![Unknown::Extra]));

    let mut over_unfetched = repository.push("HEAD~", "HEAD", "");
    over_unfetched[4..12].fill(b'f');
    assert_eq!(repository.card(&over_unfetched, true).shipment.unwrap().commit_count, 1);
    assert_eq!(told(over_unfetched, true), (RefEffect::Force, vec![Unknown::Commits]));

    // An object under another's name is not believed.
    let push = repository.push("HEAD~", "HEAD", "");
    repository.run(
        "f() { git rev-parse $1 | sed 's|..|.git/objects/&/|'; }; cp -f $(f HEAD^{tree}) $(f HEAD~^{tree})",
    );
    assert_eq!(told(push, true).1, [Unknown::Files]);
}

#[test]
fn a_damaged_push_never_passes_for_one_with_other_commits_or_files() {
    let repository = Repository::sample("sha1");
    let push = repository.push("HEAD~2", "HEAD", "");
    let whole = repository.card(&push, true).shipment.unwrap();
    proptest!(seeded(400), |(push in damaged(push))| {
        let card = repository.card(&push, true);
        let shipment = card.shipment.unwrap();
        if card.legible && shipment.refs == whole.refs {
            prop_assert_eq!((&shipment.commits, &shipment.files), (&whole.commits, &whole.files));
        }
    });
}

/// Merges, several roots, and dates in any order.
#[test]
fn any_history_reads_as_git_reads_it() {
    let commit = (vec(any::<Index>(), 0..3), 1..9_u32, 0..4_u8);
    proptest!(seeded(12), |(commits in vec(commit, 4..12), pushes in vec(any::<[Index; 2]>(), 4))| {
        let (repository, mut stream) = (Repository::new("sha1"), String::new());
        for (number, (parents, date, file)) in commits.iter().enumerate() {
            stream += &format!("commit refs/heads/c{number}\ncommitter A <a@b.example> {date} +0000\ndata <<E\n{number}\nE\n");
            let parents: BTreeSet<_> = parents.iter().filter(|_| number > 0).map(|it| it.index(number)).collect();
            for (place, parent) in parents.iter().enumerate() {
                stream += &format!("{} refs/heads/c{parent}\n", if place == 0 { "from" } else { "merge" });
            }
            stream += &format!("M 644 inline d{}/f{file}\ndata <<E\n{number}\nE\n", file % 2);
        }
        repository.run(&format!("git fast-import --quiet <<'END'\n{stream}END"));
        for [old, new] in pushes.iter().map(|ends| ends.map(|end| format!("c{}", end.index(commits.len())))) {
            let shipment = repository.card(&repository.push(&old, &new, ""), true).shipment.unwrap();
            let [before, after] = [&old, &new].map(|tip| BTreeSet::from_iter(repository.words(&format!("git rev-list {tip} | cut -c-10"))));
            let effect = if before.is_subset(&after) { RefEffect::Advance } else { RefEffect::Force };
            prop_assert_eq!(shipment.refs[0].effect, effect);
            let listed: BTreeSet<_> = shipment.commits.iter().map(|commit| commit.id.clone()).collect();
            prop_assert!(after.difference(&before).all(|id| listed.contains(id)) && listed.is_subset(&after));
            let differing = repository.words(&format!("git diff --no-renames --name-only {old} {new}"));
            prop_assert!(differing.iter().all(|path| paths(&shipment).contains(&&**path)));
            prop_assert!(!shipment.unknowns.contains(&Unknown::Files));
        }
    });
}

#[test]
fn a_servers_report_reads_the_same_however_it_is_cut_among_progress_lines() {
    let packet = |bytes: &[u8]| [format!("{:04x}", bytes.len() + 4).as_bytes(), bytes].concat();
    let lines = ["unpack ok\n", "ok refs/heads/a\n", "ng refs/heads/main it is protected\n"];
    let plain = [lines.map(|line| packet(line.as_bytes())).concat(), b"0000".into()].concat();
    let report = PushReport { accepted: 1, refused: vec!["refs/heads/main: it is protected".into()] };
    assert_eq!(PushReport::read(&plain), report);
    proptest!(seeded(100), |(size in 1..90_usize, broken in damaged(plain.clone()))| {
        let banded = |part: &[u8]| [packet(b"\x020009ng x\n"), packet(&[&[1], part].concat())].concat();
        let answer: Vec<_> = plain.chunks(size).flat_map(banded).collect();
        prop_assert_eq!(&PushReport::read(&answer), &report);
        prop_assert!(PushReport::read(&broken).refused.len() <= 2);
    });
}
