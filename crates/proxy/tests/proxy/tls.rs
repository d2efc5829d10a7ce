//! Which sites' certificates are believed.

use rcgen::{BasicConstraints, IsCa, date_time_ymd};
use tapfirst_proxy::{Outcome, ProxyError};
use tokio::{io::AsyncWriteExt, net::TcpListener};

use crate::{
    rig::*,
    server::{Identity, Server, trust},
};

/// As `openssl req -x509` makes them.
fn own_authority(name: &str, last_year: i32) -> Identity {
    let mut params = Identity::params(name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.not_after = date_time_ymd(last_year, 1, 1);
    Identity::self_signed(params)
}

fn listed(identity: Identity) -> Identity {
    trust(&identity.certificate.pem());
    identity
}

#[test]
fn nothing_is_sent_to_a_site_with_an_invalid_certificate() {
    with_own_environment(async |_| {
        let mut rig = Rig::new();
        let mut expired = Identity::params("localhost");
        expired.not_after = date_time_ymd(2001, 1, 1);
        let mut unknown = Identity::params("localhost");
        unknown.distinguished_name.push(rcgen::DnType::CommonName, "Unknown");
        for (identity, fault) in [
            (Identity::trusted(expired), "expired"),
            (Identity::trusted(Identity::params("other.test")), "another name"),
            (Identity::self_signed(unknown), "no trusted authority"),
            (own_authority("localhost", 4000), "no trusted authority"),
            (listed(own_authority("localhost", 2001)), "expired"),
            (listed(own_authority("other.test", 4000)), "another name"),
        ] {
            let server = Server::start(Some(identity.acceptor(Http::Two))).await;
            let (held, awaited) = rig.hold_new(Http::Two, post(&server.url("/"), "secret")).await;
            let outcome = release(held).await;
            assert!(matches!(outcome, Outcome::NotSent(ProxyError::Certificate { .. })), "{outcome:?}");
            let (status, words) = awaited.status_and_text().await;
            assert!(
                status == 502 && words.contains("invalid certificate") && words.contains(fault),
                "{words}"
            );
            assert!(server.received.lock().is_empty());
        }
    });
}

#[test]
fn a_listed_self_signed_certificate_and_one_for_an_address_are_believed() {
    with_own_environment(async |_| {
        let mut rig = Rig::new();
        for (identity, host) in [
            (listed(own_authority("localhost", 4000)), "localhost"),
            (Identity::trusted(Identity::params("127.0.0.1")), "127.0.0.1"),
        ] {
            let server = Server::start(Some(identity.acceptor(Http::Two))).await;
            let (held, _awaited) =
                rig.hold_new(Http::Two, get(&format!("https://{host}:{}/", server.port))).await;
            assert_eq!(pass(held).await, answered(200));
        }
    });
}

#[test]
fn a_site_without_tls_is_named_as_such() {
    with_own_environment(async |_| {
        Identity::trusted(Identity::params("localhost"));
        let (mut rig, server) = (Rig::new(), Server::plain().await);
        let (held, _awaited) = rig.hold_new(Http::One, get(&server.url("/").replace("http", "https"))).await;
        assert!(matches!(pass(held).await, Outcome::NotSent(ProxyError::Handshake { .. })));
    });
}

#[test]
fn an_old_server_that_just_hangs_up_after_its_page_is_understood() {
    with_own_environment(async |_| {
        let tls = Identity::trusted(Identity::params("localhost")).acceptor(Http::One);
        let (mut rig, site) = (Rig::new(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let url = format!("https://localhost:{}/", site.local_addr().unwrap().port());
        let (held, awaited) = rig.hold_new(Http::Two, get(&url)).await;
        tokio::spawn(pass(held));
        let mut stream = tls.accept(soon(site.accept()).await.unwrap().0).await.unwrap();
        read_head(&mut stream).await;
        stream.write_all(b"HTTP/1.0 200 OK\r\nOdd : one\r\nnonsense\r\n\r\nthe page").await.unwrap();
        stream.flush().await.unwrap();
        drop(stream);
        assert_eq!(awaited.status_and_text().await, (200, "the page".into()));
    });
}
