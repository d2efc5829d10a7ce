//! Starting, ending and crashing, what lasts in the profile, and the ways out that are closed.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};
use tapfirst_browser::{Browser, BrowserError, Launch};
use tempfile::TempDir;
use tokio::{
    net::{TcpListener, UdpSocket},
    time::{sleep, timeout},
};

use crate::rig::*;

/// The processes that this rig's browser started, whose command line holds this word.
fn processes(rig: &Rig, word: &str) -> Vec<Pid> {
    let profile = format!("--user-data-dir={}", rig.launch.profile.display());
    let ours = fs::read_dir("/proc").unwrap().flatten().filter(|entry| {
        let line = fs::read_to_string(entry.path().join("cmdline")).unwrap_or_default();
        line.contains(&profile) && line.contains(word)
    });
    ours.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)).collect()
}

fn script(path: &Path, body: &str) {
    fs::write(path, format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[tokio::test]
async fn a_login_lasts_over_a_restart_until_the_owner_signs_out() {
    let mut rig = Rig::new().await;
    rig.page("/store", "<script>localStorage.token = 'kept'</script>");
    rig.page("/stored", "<body><script>document.body.append('Token ' + localStorage.token)</script>");
    for path in ["//www.shop.test/sign-in", "//app.shop.test/store", "//other.test/sign-in"] {
        rig.go(path).await;
    }
    rig.window.close().await;
    shows(&rig.go("//www.shop.test/cookies").await, "session=yes");
    rig.browser.close().await;
    assert!(!rig.browser.is_alive() && processes(&rig, "").is_empty());
    symlink("another-machine-1", rig.launch.profile.join("SingletonLock")).unwrap();
    rig.relaunch().await;
    shows(&rig.go("//app.shop.test/stored").await, "Token kept");
    assert_eq!(rig.all("/cookies").len(), 1, "the old tab was opened again");
    shows(&rig.go("//www.shop.test/cookies").await, "session=yes");
    rig.browser
        .clear_site(&"shop.test".parse().unwrap(), tapfirst_browser::Clearing::Everything)
        .await
        .unwrap();
    shows(&rig.go("//www.shop.test/cookies").await, "Cookies None");
    shows(&rig.go("//app.shop.test/stored").await, "Token undefined");
    shows(&rig.go("//other.test/cookies").await, "session=yes");
    rig.end().await;
}

#[tokio::test]
async fn a_crashed_page_or_browser_is_a_clear_error_and_the_next_one_works() {
    let mut rig = Rig::new().await;
    rig.go("/first").await;
    for renderer in processes(&rig, "--type=renderer") {
        kill_process(renderer, Signal::KILL).ok();
    }
    assert!(matches!(rig.window.snapshot(None, None).await, Err(BrowserError::Crashed)));
    shows(&rig.go("/second").await, "Received /second");
    for process in processes(&rig, "") {
        kill_process(process, Signal::KILL).ok();
    }
    until(|| (!rig.browser.is_alive()).then_some(())).await;
    assert!(matches!(rig.window.snapshot(None, None).await, Err(BrowserError::Exited)));
    rig.relaunch().await;
    shows(&rig.go("/third").await, "Received /third");
    rig.end().await;
}

#[test]
fn chromium_ends_when_its_pipe_closes() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let rig = runtime.block_on(Rig::new());
    assert!(!processes(&rig, "").is_empty());
    drop(runtime);
    tokio::runtime::Runtime::new().unwrap().block_on(until(|| processes(&rig, "").is_empty().then_some(())));
}

#[tokio::test]
async fn a_program_that_does_not_start_is_reported_with_its_own_words() {
    let (folder, proxy) = (TempDir::new().unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let [executable, profile, downloads] =
        ["absent", "profile", "downloads"].map(|name| folder.path().join(name));
    let launch = Launch {
        executable,
        profile,
        downloads,
        proxy: proxy.local_addr().unwrap(),
        spki: None,
        languages: Vec::new(),
        download_limits: Default::default(),
        mask: Default::default(),
    };
    let error = Browser::launch(launch).await.unwrap_err().to_string();
    assert!(error.starts_with("Chromium did not start") && error.contains("absent"), "{error}");
}

#[tokio::test]
async fn nothing_leaves_but_through_the_proxy_and_nothing_that_no_page_asked_for() {
    let programs = TempDir::new().unwrap();
    let (bin, opened) = (programs.path().display(), programs.path().join("opened"));
    for opener in ["xdg-email", "xdg-open"] {
        script(&programs.path().join(opener), &format!("touch {}", opened.display()));
    }
    let rig = Rig::with(|launch| {
        let wrapper = programs.path().join("chromium");
        script(&wrapper, &format!("PATH={bin}:$PATH exec {} \"$@\"", launch.executable.display()));
        launch.executable = wrapper;
    })
    .await;
    let (tcp, udp) =
        (TcpListener::bind("127.0.0.1:0").await.unwrap(), UdpSocket::bind("127.0.0.1:0").await.unwrap());
    let (direct, datagrams) = (tcp.local_addr().unwrap(), udp.local_addr().unwrap());
    let seen = rig
        .open(&format!(
            r#"<link rel=preconnect href=http://{direct}><img src=http://{direct}/picture>
            <script type=speculationrules>{{"prefetch":[{{"urls":["/guess"]}}],"prerender":[{{"urls":["/guess"]}}]}}</script>
            <form method=post action=/sent><input name=email value=a@shop.test><input type=password value=hunter2><button>Enter</button></form>
            <a href=mailto:a@shop.test>Mail</a><a href=tel:1>Call</a><script>
            const call = new RTCPeerConnection({{iceServers: [{{urls: 'stun:{datagrams}'}}]}});
            call.createDataChannel(''); call.setLocalDescription(); new WebTransport('https://{datagrams}/')</script>"#
        ))
        .await;
    for link in ["Mail", "Call", "Enter"] {
        rig.click(&seen, link).await;
    }
    sleep(Duration::from_secs(5)).await;
    assert_eq!(rig.request("/picture").await.host, direct.to_string());
    assert!(timeout(Duration::ZERO, tcp.accept()).await.is_err() && udp.try_recv(&mut [0; 9]).is_err());
    assert!(!opened.exists());
    let paths: Vec<_> =
        rig.server.seen.lock().iter().map(|seen| format!("{}{}", seen.host, seen.path)).collect();
    assert_eq!((paths.len(), rig.server.tunnels.lock().clone()), (3, Vec::new()), "{paths:?}");
    rig.end().await;
}

#[tokio::test]
async fn it_is_an_ordinary_chromium_in_the_owners_language_and_does_not_hide_that_it_is_driven() {
    let rig = Rig::with(|launch| launch.languages = vec!["nl-BE".into(), "fr".into()]).await;
    let seen = rig
        .open(
            "<body><script>document.body.append(`Driven ${navigator.webdriver}, in ${navigator.languages}, ` +
            `draws ${!!document.createElement('canvas').getContext('webgl')}, on ${screen.width}`)</script>",
        )
        .await;
    shows(&seen, "Driven true, in nl-BE,nl,fr, draws true, on 1280");
    let headers = rig.request("/").await.headers;
    assert!(headers["user-agent"].to_str().unwrap().contains(" Chrome/"));
    assert_eq!(headers["accept-language"], "nl-BE,nl;q=0.9,fr;q=0.8");
    rig.end().await;
}

#[tokio::test]
async fn none_of_chromiums_own_dialogs_takes_the_page_away() {
    let rig = Rig::new().await;
    let deeds = [
        "document.execCommand('print')",
        "navigator.mediaDevices.getDisplayMedia()",
        "navigator.usb.requestDevice({filters: []})",
        "navigator.serial.requestPort()",
        "navigator.hid.requestDevice({filters: []})",
        "navigator.credentials.get({digital: {requests: [{protocol: 'openid4vp', data: {}}]}})",
        "Notification.requestPermission()",
        "document.body.append(Object.assign(document.createElement('iframe'), {src: 'meeting:join'}))",
    ];
    let buttons = deeds.iter().enumerate().map(|(n, deed)| {
        format!(r#"<button onclick="(async () => {deed})().finally(() => this.after('Over {n}'))">Ask {n}</button>"#)
    });
    let seen = rig.open(&format!("{}<a href=/next>Next</a>", buttons.collect::<String>())).await;
    for n in 0..deeds.len() {
        rig.click(&seen, &format!("Ask {n}")).await;
        rig.wait(&format!("Over {n}")).await;
    }
    shows(&rig.click(&seen, "Next").await, "Received /next");
    rig.end().await;
}
