//! Going out through the network's own proxy. The names here exist only in the test's stand-in for it.

use tapfirst_proxy::{Outcome, ProxyError};
use tokio::{
    io::AsyncWriteExt,
    net::{TcpListener, TcpStream},
};

use crate::{
    rig::*,
    server::{Identity, Server},
};

const CREDENTIALS: &str = "proxy-authorization: basic dxnlcjp3b3jk";

fn listen(listener: std::net::TcpListener) -> TcpListener {
    listener.set_nonblocking(true).unwrap();
    TcpListener::from_std(listener).unwrap()
}

async fn asked(proxy: &TcpListener, line: &str) -> TcpStream {
    let mut stream = soon(proxy.accept()).await.unwrap().0;
    let head = read_head(&mut stream).await;
    assert!(head.starts_with(line) && head.to_lowercase().contains(CREDENTIALS), "{head}");
    stream
}

#[test]
fn https_goes_through_a_tunnel_and_the_site_never_sees_the_proxys_password() {
    with_own_environment(async |proxy| {
        let (mut rig, proxy, server) = (Rig::new(), listen(proxy), Server::plain().await);
        let tls = Identity::trusted(Identity::params("shop.test")).acceptor(Http::Two);
        let (mut held, awaited) = rig.hold_new(Http::Two, post("https://shop.test/order", "one")).await;
        assert_eq!(held.resolve().await.unwrap(), []);
        let releasing = tokio::spawn(release(held));
        let mut stream = asked(&proxy, "CONNECT shop.test:443 HTTP/1.1").await;
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
        tokio::spawn(server.clone().serve(stream, Some(tls)));
        assert_eq!(releasing.await.unwrap(), answered(200));
        assert_eq!(awaited.status_and_text().await, (200, "hello".into()));
        let [order] = &server.at("/order")[..] else { panic!("not exactly one order") };
        assert!(order.body == "one" && !order.head.headers.contains_key("proxy-authorization"));
    });
}

#[test]
fn http_is_handed_to_the_proxy_with_its_whole_address() {
    with_own_environment(async |proxy| {
        let (mut rig, proxy) = (Rig::new(), listen(proxy));
        let (held, awaited) = rig.hold_new(Http::One, get("http://shop.test/list?page=2")).await;
        tokio::spawn(pass(held));
        let mut stream = asked(&proxy, "GET http://shop.test/list?page=2 HTTP/1.1").await;
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi").await.unwrap();
        assert_eq!(awaited.status_and_text().await, (200, "hi".into()));
    });
}

#[test]
fn a_tunnel_that_the_proxy_refuses_sent_nothing() {
    with_own_environment(async |proxy| {
        let (mut rig, proxy) = (Rig::new(), listen(proxy));
        let (held, awaited) = rig.hold_new(Http::One, post("https://shop.test/order", "one")).await;
        let releasing = tokio::spawn(release(held));
        asked(&proxy, "CONNECT").await.write_all(b"HTTP/1.1 407 No\r\n\r\n").await.unwrap();
        assert!(matches!(releasing.await.unwrap(), Outcome::NotSent(ProxyError::UpstreamProxy { .. })));
        let (status, words) = awaited.status_and_text().await;
        assert!(status == 502 && words.contains("HTTPS_PROXY") && !words.contains("word@"), "{words}");
    });
}

#[test]
fn loopback_never_goes_through_the_proxy() {
    with_own_environment(async |proxy| {
        let (mut rig, server) = (Rig::new(), Server::plain().await);
        for host in ["localhost", "app.localhost", "127.0.0.1"] {
            let (held, _awaited) =
                rig.hold_new(Http::One, get(&format!("http://{host}:{}/", server.port))).await;
            assert_eq!(pass(held).await, answered(200));
        }
        proxy.set_nonblocking(true).unwrap();
        assert!(proxy.accept().is_err());
    });
}
