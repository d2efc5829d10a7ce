//! Certificates that the owner trusts, and those that a site leaves out.

use std::sync::{Arc, atomic::Ordering::SeqCst};

use parking_lot::Mutex;
use rcgen::{CustomExtension, DnType, KeyPair};
use rustls::{
    ServerConfig, SupportedProtocolVersion,
    crypto::aws_lc_rs::default_provider,
    pki_types::PrivatePkcs8KeyDer,
    sign::{CertifiedKey, SingleCertAndKey},
};
use tapfirst_gate::Gate;
use tapfirst_proxy::{Fingerprint, Outcome, ProxyError};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use url::Url;

use crate::{
    rig::*,
    server::{Identity, Server},
};

fn except(rig: &Rig, server: &Server, identity: Option<&Identity>) {
    let entry = |it: &Identity| (format!("localhost:{}", server.port), Fingerprint::of(it.certificate.der()));
    rig.exceptions.replace(&Gate::new().1, identity.map(entry).into_iter().collect());
}

async fn load(rig: &mut Rig, server: &Server) -> Outcome {
    let (held, awaited) = rig.hold_new(Http::Two, get(&server.url("/"))).await;
    let outcome = pass(held).await;
    awaited.status_and_text().await;
    outcome
}

/// Unlike a real server's set-up, this does not mind a key that is not the certificate's.
fn showing(identity: &Identity, key: &KeyPair, version: &'static SupportedProtocolVersion) -> TlsAcceptor {
    let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
    let key = default_provider().key_provider.load_private_key(key).unwrap();
    let shown = SingleCertAndKey::from(CertifiedKey::new(vec![identity.certificate.der().clone()], key));
    let builder = ServerConfig::builder_with_provider(default_provider().into());
    let builder = builder.with_protocol_versions(&[version]).unwrap().with_no_client_auth();
    Arc::new(builder.with_cert_resolver(Arc::new(shown))).into()
}

#[test]
fn a_copy_of_a_certificate_is_no_use_without_its_key() {
    with_own_environment(async |_| {
        let valid = Identity::trusted(Identity::params("localhost"));
        let own = Identity::self_signed(Identity::params("router"));
        let (mut odd, mut unknown) = (
            Identity::params("router"),
            CustomExtension::from_oid_content(&[1, 3, 6, 1, 4, 1, 32473, 1], vec![5, 0]),
        );
        unknown.set_criticality(true);
        odd.custom_extensions.push(unknown);
        let (odd, stranger) = (Identity::self_signed(odd), KeyPair::generate().unwrap());
        for version in rustls::ALL_VERSIONS {
            for (identity, is_excepted) in [(&valid, false), (&own, true), (&odd, true)] {
                let mut rig = Rig::new();
                let impostor = Server::start(Some(showing(identity, &stranger, version))).await;
                except(&rig, &impostor, is_excepted.then_some(identity));
                let outcome = load(&mut rig, &impostor).await;
                assert!(matches!(outcome, Outcome::NotSent(ProxyError::Handshake { .. })), "{outcome:?}");
                assert!(impostor.received.lock().is_empty());

                let server = Server::start(Some(showing(identity, &identity.key, version))).await;
                except(&rig, &server, is_excepted.then_some(identity));
                assert_eq!(load(&mut rig, &server).await, answered(200));
            }
        }
    });
}

#[test]
fn removing_an_exception_ends_kept_connections_and_no_session_outlasts_it() {
    with_own_environment(async |_| {
        Identity::trusted(Identity::params("localhost"));
        for http in Http::BOTH {
            let (mut rig, identity) = (Rig::new(), Identity::self_signed(Identity::params("localhost")));
            let server = Server::start(Some(identity.acceptor(http))).await;
            except(&rig, &server, Some(&identity));
            assert_eq!(load(&mut rig, &server).await, answered(200));
            // Loading the same list again disturbs nothing.
            except(&rig, &server, Some(&identity));
            assert_eq!(load(&mut rig, &server).await, answered(200));
            assert!(http == Http::One || server.connections() == 1);

            except(&rig, &server, None);
            until(|| server.open_connections.load(SeqCst) == 0).await;
            for _ in 0..2 {
                let outcome = load(&mut rig, &server).await;
                assert!(matches!(outcome, Outcome::NotSent(ProxyError::Certificate { .. })), "{outcome:?}");
            }
            assert_eq!(server.received.lock().len(), 2);
        }
    });
}

#[test]
fn nothing_is_fetched_for_a_server_in_the_sandbox() {
    with_own_environment(async |_| {
        Identity::trusted(Identity::params("localhost"));
        let address = b"http://localhost/issuer";
        let wrapped = |tag: u8, content: &[u8]| [&[tag, content.len() as u8], content].concat();
        let access = [wrapped(0x06, &[0x2b, 6, 1, 5, 5, 7, 0x30, 2]), wrapped(0x86, address)].concat();
        let (mut params, list) = (Identity::params("localhost"), wrapped(0x30, &wrapped(0x30, &access)));
        params.distinguished_name.push(DnType::CommonName, "Unknown");
        params.custom_extensions.push(CustomExtension::from_oid_content(&[1, 3, 6, 1, 5, 5, 7, 1, 1], list));
        let server = Server::start(Some(Identity::self_signed(params).acceptor(Http::One))).await;
        for is_inside in [false, true] {
            let (mut rig, wanted) = (Rig::new(), Arc::new(Mutex::new(Vec::new())));
            let (mut held, _awaited) = rig.hold_new(Http::Two, get(&server.url("/"))).await;
            let noted = wanted.clone();
            held.fetch_issuers_if(Arc::new(move |url: &Url, _: &[_]| {
                noted.lock().push(url.clone());
                false
            }));
            if is_inside {
                held.send_by(TcpStream::connect(("127.0.0.1", server.port)).await.unwrap());
            }
            assert!(matches!(pass(held).await, Outcome::NotSent(ProxyError::Certificate { .. })));
            assert_eq!(wanted.lock().len(), usize::from(!is_inside));
        }
    });
}
