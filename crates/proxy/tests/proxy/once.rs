//! A change arrives once: not twice, and not never because of a connection that was kept.

use std::{pin::pin, sync::atomic::Ordering::SeqCst};

use futures_util::future::join_all;
use http_body_util::BodyExt;
use tapfirst_proxy::{Outcome, ProxyError};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpSocket},
};

use crate::{
    rig::*,
    server::{Identity, Server},
};

async fn read(rig: &mut Rig, server: &Server) {
    let (held, awaited) = rig.hold_new(Http::Two, get(&server.url("/read"))).await;
    assert_eq!(pass(held).await, answered(200));
    assert_eq!(awaited.status_and_text().await, (200, "hello".into()));
}

#[test]
fn a_change_arrives_once_when_the_site_drops_kept_connections() {
    with_own_environment(async |_| {
        let mut rig = Rig::new();
        for server in Server::both().await {
            for (round, spoil) in [Server::hang_up, Server::let_connections_go_stale].into_iter().enumerate()
            {
                read(&mut rig, &server).await;
                let (held, awaited) = rig.hold_new(Http::One, post(&server.url("/order"), "one")).await;
                spoil(&server);
                assert_eq!(release(held).await, answered(200));
                assert_eq!(awaited.response().await.status(), 200);
                assert_eq!(server.at("/order").len(), round + 1);
            }
        }
    });
}

#[test]
fn so_does_a_write_that_passes() {
    with_own_environment(async |_| {
        let (mut rig, [http1, http2]) = (Rig::new(), Server::both().await);
        let spoil_http1 = Server::let_connections_go_stale as fn(&Server);
        for (server, spoil) in [(http1, spoil_http1), (http2, Server::hang_up)] {
            for round in 1..=5 {
                read(&mut rig, &server).await;
                let (held, _awaited) = rig.hold_new(Http::One, post(&server.url("/basket"), "one")).await;
                spoil(&server);
                assert_eq!(pass(held).await, answered(200));
                assert_eq!(server.at("/basket").len(), round);
            }
        }
    });
}

#[test]
fn a_read_is_tried_again_on_a_new_connection() {
    with_own_environment(async |_| {
        let mut rig = Rig::new();
        for server in Server::both().await {
            for _ in 0..3 {
                read(&mut rig, &server).await;
                server.let_connections_go_stale();
            }
            assert_eq!(server.at("/read").len(), 3);
            read(&mut rig, &server).await;
            let (held, _awaited) = rig.hold_new(Http::Two, get(&server.url("/drop"))).await;
            assert!(matches!(pass(held).await, Outcome::Unknown(ProxyError::Unreachable { .. })));
            assert!(server.at("/drop").len() <= 2);
        }
    });
}

#[test]
fn a_write_with_no_answer_is_unknown_and_not_sent_again() {
    with_own_environment(async |_| {
        let mut rig = Rig::new();
        for server in Server::both().await {
            let mut client = rig.client(&server.url("/"), Http::One).await;
            for (round, is_change) in [true, false].into_iter().enumerate() {
                read(&mut rig, &server).await;
                let (held, awaited) = rig.hold(&mut client, post(&server.url("/drop"), "one")).await;
                let outcome = if is_change { release(held).await } else { pass(held).await };
                assert!(matches!(outcome, Outcome::Unknown(ProxyError::Dropped { .. })), "{outcome:?}");
                let (status, words) = awaited.status_and_text().await;
                assert!(status == 502 && words.contains("may have acted"), "{status} {words}");
                assert_eq!(server.at("/drop").len(), round + 1);
            }
        }
    });
}

#[tokio::test]
async fn no_status_that_makes_a_browser_send_again_reaches_it() {
    let (mut rig, server) = (Rig::new(), Server::plain().await);
    let mut client = rig.client(&server.url("/"), Http::One).await;
    for (status, is_unknown, shown) in [
        (408, true, 502),
        (421, false, 502),
        (407, false, 502),
        (500, false, 500),
        (502, true, 502),
        (503, true, 503),
        (504, true, 504),
    ] {
        let path = format!("/status/{status}");
        let (held, awaited) = rig.hold(&mut client, post(&server.url(&path), "one")).await;
        let unknown =
            Outcome::Unknown(ProxyError::Inconclusive { host: format!("localhost:{}", server.port), status });
        assert_eq!(release(held).await, if is_unknown { unknown } else { answered(status) });
        let (seen, words) = awaited.status_and_text().await;
        assert_eq!((seen, words == "the site's words"), (shown, shown == status));
        assert_eq!(server.at(&path).len(), 1);
    }
}

#[tokio::test]
async fn a_redirect_is_reported_and_not_followed() {
    let (mut rig, server) = (Rig::new(), Server::plain().await);
    let (held, awaited) = rig.hold_new(Http::One, post(&server.url("/moved"), "one")).await;
    assert_eq!(release(held).await, Outcome::Answered { status: 307, location: Some("/elsewhere".into()) });
    assert_eq!(awaited.response().await.headers()["location"], "/elsewhere");
    assert_eq!(server.received.lock().len(), 1);
}

#[tokio::test]
async fn the_browser_gets_the_head_of_an_answer_that_breaks_off_at_once() {
    let (mut rig, site) = (Rig::new(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let url = format!("http://{}/", site.local_addr().unwrap());
    let (held, awaited) = rig.hold_new(Http::One, post(&url, "")).await;
    let releasing = tokio::spawn(release(held));
    let mut stream = soon(site.accept()).await.unwrap().0;
    read_head(&mut stream).await;
    stream.write_all(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nnot a chunk\r\n").await.unwrap();
    assert_eq!(releasing.await.unwrap(), answered(200));
    let response = awaited.response().await;
    assert_eq!(response.status(), 200);
    assert!(soon(response.into_body().collect()).await.is_err());
}

#[tokio::test]
async fn an_unreachable_site_got_nothing_and_the_browser_keeps_its_connection() {
    // Bound but not listening, so that the port refuses and nobody else can take it.
    let (mut rig, closed) = (Rig::new(), TcpSocket::new_v4().unwrap());
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}/", closed.local_addr().unwrap());
    let mut client = rig.client(&url, Http::One).await;
    for _ in 0..2 {
        let (held, awaited) = rig.hold(&mut client, post(&url, "one")).await;
        assert!(matches!(release(held).await, Outcome::NotSent(ProxyError::Unreachable { .. })));
        let (status, words) = awaited.status_and_text().await;
        assert!(status == 502 && words.contains("unreachable"), "{status} {words}");
    }
}

#[tokio::test]
async fn a_change_is_followed_to_its_outcome_after_the_browser_gives_up() {
    let (mut rig, server) = (Rig::new(), Server::plain().await);
    let (held, awaited) = rig.hold_new(Http::One, post(&server.url("/wait"), "one")).await;
    awaited.abandon();
    soon(held.abandoned()).await;
    let releasing = tokio::spawn(release(held));
    until(|| server.at("/wait").len() == 1).await;
    server.go.add_permits(1);
    assert_eq!(releasing.await.unwrap(), answered(200));
}

#[test]
fn a_release_that_is_stopped_while_connecting_never_leaves() {
    with_own_environment(async |_| {
        let (mut rig, server) = (Rig::new(), Server::plain().await);
        let identity = Identity::trusted(Identity::params("localhost"));
        let slow = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("https://localhost:{}/order", slow.local_addr().unwrap().port());
        let (held, awaited) = rig.hold_new(Http::Two, post(&url, "one")).await;
        let stream = tokio::select! {
            outcome = release(held) => panic!("{outcome:?}"),
            accepted = slow.accept() => accepted.unwrap().0,
        };
        soon(server.clone().serve(stream, Some(identity.acceptor(Http::Two)))).await.ok();
        assert!(server.received.lock().is_empty());
        assert_eq!(awaited.response().await.status(), 403);
    });
}

#[tokio::test]
async fn an_upload_that_is_stopped_halfway_goes_no_further() {
    let (mut rig, site) = (Rig::new(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let url = format!("http://{}/", site.local_addr().unwrap());
    let (held, _awaited) = rig.hold_new(Http::One, post(&url, vec![0; 40 << 20])).await;
    let begun = async {
        let mut stream = site.accept().await.unwrap().0;
        read_head(&mut stream).await;
        stream
    };
    let mut stream = tokio::select! {
        outcome = release(held) => panic!("{outcome:?}"),
        stream = pin!(begun) => stream,
    };
    assert!(soon(stream.read_to_end(&mut Vec::new())).await.unwrap() < 40 << 20);
}

#[test]
fn reads_share_connections_and_with_rustls_new_ones_resume_the_session() {
    with_own_environment(async |_| {
        let (mut rig, servers) = (Rig::new(), Server::both().await);
        for server in servers {
            for _ in 0..20 {
                read(&mut rig, &server).await;
            }
            // The next request can come just before an HTTP/1.1 connection is free again.
            assert!(server.connections() <= 6, "{}", server.connections());
            let (held, _awaited) = rig.hold_new(Http::One, post(&server.url("/order"), "one")).await;
            assert_eq!(release(held).await, answered(200));
            assert_eq!(server.resumed_sessions.load(SeqCst) > 0, !cfg!(feature = "chromium-handshake"));
        }
    });
}

#[test]
fn a_burst_takes_one_http2_connection_or_six_turns_at_http1() {
    with_own_environment(async |_| {
        let (mut rig, servers) = (Rig::new(), Server::both().await);
        for (server, at_once, connections) in [(&servers[0], 6, 6), (&servers[1], 30, 1)] {
            let mut client = rig.client(&server.url("/"), Http::Two).await;
            let (mut held, mut awaited) = (Vec::new(), Vec::new());
            for _ in 0..30 {
                let (request, answer) = rig.hold(&mut client, get(&server.url("/wait"))).await;
                held.push(request);
                awaited.push(answer.status_and_text());
            }
            let passing = tokio::spawn(join_all(held.into_iter().map(pass)));
            until(|| server.at("/wait").len() >= at_once).await;
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
            assert_eq!((server.at("/wait").len(), server.connections()), (at_once, connections));
            server.go.add_permits(30);
            assert!(
                join_all(awaited).await.iter().all(|(status, words)| *status == 200 && words == "at last")
            );
            assert!(passing.await.unwrap().iter().all(|outcome| *outcome == answered(200)));
        }
    });
}
