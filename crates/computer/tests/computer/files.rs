use std::{
    fs,
    io::read_to_string,
    os::unix::fs::symlink,
    path::Path,
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use tapfirst_computer::Files;

#[test]
fn a_folder_that_keeps_turning_into_a_link_never_leads_outside() {
    let top = tempfile::tempdir().unwrap();
    let at = |name: &str| top.path().join(name);
    for (folder, text) in [("own/real", "own"), ("outside", "outside")] {
        fs::create_dir_all(at(folder)).unwrap();
        fs::write(at(folder).join("file"), text).unwrap();
    }
    symlink("../outside", at("own/link")).unwrap();
    let (files, is_done) = (Files::beneath(&at("own")).unwrap(), AtomicBool::new(false));
    let read: Vec<String> = thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                renameat_with(CWD, at("own/real"), CWD, at("own/link"), RenameFlags::EXCHANGE).unwrap();
            }
        });
        let opened = std::iter::repeat_with(|| files.read(Path::new("real/file"))).flatten();
        let read = opened.take(2_000).map(|file| read_to_string(file).unwrap()).collect();
        is_done.store(true, Ordering::Relaxed);
        read
    });
    assert!(read.iter().all(|text| text == "own"));
}
