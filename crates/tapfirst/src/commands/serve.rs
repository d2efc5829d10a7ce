//! `tapfirst serve`.

use std::{
    env,
    net::{Ipv4Addr, SocketAddr, ToSocketAddrs},
    path::PathBuf,
};

use anstream::println;
use anyhow::Result;
use tapfirst_server::{ALLOW_SCRIPTS, Listen, Scripts, Server, StartError, Tls};
use tokio::signal::unix::{SignalKind, signal};
use url::Url;

use crate::{
    launch::{self, READY},
    logging,
    terminal::line,
};

#[derive(clap::Args)]
pub struct Serve {
    /// Host and port, or just a port. Beyond loopback it needs TLS: your own, or a reverse proxy's
    #[arg(long, value_name = "ADDR", value_parser = address)]
    listen: Option<SocketAddr>,
    /// The certificate chain, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The https address by which browsers reach it, such as a reverse proxy's
    #[arg(long, value_name = "URL")]
    public_url: Option<Url>,
    #[arg(long, hide = true)]
    stage: Option<Stage>,
}

/// The two steps by which another command starts a server.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Stage {
    Detach,
    Detached,
}

impl Serve {
    /// Whether this process becomes the server.
    pub fn stays(&self) -> bool {
        self.stage != Some(Stage::Detach)
    }

    pub async fn run(self) -> Result<()> {
        if !self.stays() {
            return launch::detach();
        }
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let tls = self.tls_cert.zip(self.tls_key).map(|(certificate, key)| Tls { certificate, key });
        let listen = Listen { address: self.listen, tls, public_url: self.public_url };
        let allowed = env::var_os(ALLOW_SCRIPTS).is_some_and(|value| value == "1");
        let scripts = if allowed { Scripts::MayWiden } else { Scripts::MayOnlyNarrow };

        let started = Server::start(launch::home()?, &listen, scripts).await;
        match (&started, self.stage) {
            (Ok(server), None) => {
                println!("tapfirst is at {}\nRun `tapfirst` for a sign-in link.", server.url())
            }
            (Err(_), None) => {}
            (Ok(_), Some(_)) => println!("{READY}"),
            (Err(StartError::AlreadyRunning(_)), Some(_)) => {
                println!("{READY}");
                return Ok(());
            }
            (Err(error), Some(_)) => println!("{}", line(&error.to_string())),
        }
        let stop = async {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
        };
        let server = started?;
        logging::mask_with(server.mask());
        server.run(stop).await;
        Ok(())
    }
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port_alone =
        text.trim_start_matches(':').parse::<u16>().ok().map(|port| (Ipv4Addr::LOCALHOST, port).into());
    let resolved = || text.to_socket_addrs().ok()?.min_by_key(SocketAddr::is_ipv6);
    port_alone.or_else(resolved).ok_or("write it like 127.0.0.1:7878, or just 7878")
}
