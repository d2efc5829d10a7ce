//! One signed-in IMAP connection.
//!
//! Commands go through [`Imap::run`] and not the library's own methods, which take a refusal or a dropped
//! connection for an empty list, and leave out the new ids of moved messages.

use std::{fmt, sync::Arc, time::Duration};

use async_imap::{
    Authenticator, Client, Session,
    error::Error,
    imap_proto::{Capability, Response, Status},
};
use tokio::{net::TcpStream, time::timeout};
use tokio_rustls::{
    TlsConnector,
    client::TlsStream,
    rustls::{ClientConfig, RootCertStore, crypto::aws_lc_rs, pki_types::ServerName},
};
use tokio_util::either::Either;

use super::{
    Key, SignInError,
    account::{Security, Server, Settings},
};
use crate::{AppError, error::Result};

const MOST_RESPONSES: usize = 50_000;

type Stream = Either<TcpStream, TlsStream<TcpStream>>;

pub(super) struct Imap {
    session: Session<Stream>,
    patience: Duration,
    capabilities: Vec<String>,
    /// A command is under way, or ended without its answer.
    is_out_of_step: bool,
}

/// A command, cut wherever the server must agree to take a literal.
#[derive(Clone, Default)]
pub(super) struct Command {
    agreed: Vec<String>,
    rest: String,
}

impl Command {
    pub fn new(words: impl fmt::Display) -> Self {
        Self { agreed: Vec::new(), rest: words.to_string() }
    }

    /// For our own words only.
    pub fn words(mut self, words: impl fmt::Display) -> Self {
        self.rest += &format!(" {words}");
        self
    }

    /// Any text, which stays one argument.
    pub fn text(mut self, text: &str) -> Self {
        if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            return self.words(format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")));
        }
        self.agreed.push(format!("{} {{{}}}", self.rest, text.len()));
        Self { rest: text.into(), ..self }
    }

    pub fn is_ascii(&self) -> bool {
        self.rest.is_ascii() && self.agreed.iter().all(|piece| piece.is_ascii())
    }

    /// With these words in front.
    pub fn after(mut self, words: &str) -> Self {
        self.agreed.first_mut().unwrap_or(&mut self.rest).insert_str(0, words);
        self
    }
}

/// Answers the server's first challenge. A second one is its refusal, which wants an empty answer.
struct Once(String);

impl Authenticator for Once {
    type Response = String;

    fn process(&mut self, _: &[u8]) -> String {
        std::mem::take(&mut self.0)
    }
}

impl Imap {
    pub async fn open(settings: &Settings, key: &Key) -> std::result::Result<Self, SignInError> {
        match (Self::open_as(&settings.user, settings, key).await, &settings.short_user) {
            (Err(refusal @ SignInError::Refused(_)), Some(user)) => {
                Self::open_as(user, settings, key).await.map_err(|_| refusal)
            }
            (opened, _) => opened,
        }
    }

    async fn open_as(user: &str, settings: &Settings, key: &Key) -> std::result::Result<Self, SignInError> {
        let server = &settings.imap;
        let signing_in = async {
            let client = connect(server).await?;
            let signed_in = match key {
                Key::Password(password) if password.is_ascii() && user.is_ascii() => {
                    client.login(user, password).await
                }
                Key::Password(password) => {
                    client.authenticate("PLAIN", Once(format!("\0{user}\0{password}"))).await
                }
                Key::Token(token) => {
                    client
                        .authenticate("XOAUTH2", Once(format!("user={user}\x01auth=Bearer {token}\x01\x01")))
                        .await
                }
            };
            signed_in.map_err(|(error, _)| match error {
                Error::No(said) | Error::Bad(said) if !said.contains("UNAVAILABLE") => SignInError::Refused(
                    format!("{} said {:.200}", server.host, said.split('"').nth(1).unwrap_or("no")),
                ),
                _ => server.unreachable("it broke off the sign-in").into(),
            })
        };
        let session = timeout(settings.patience, signing_in)
            .await
            .map_err(|_| server.unreachable("it does not answer"))??;
        let mut imap =
            Self { session, patience: settings.patience, capabilities: Vec::new(), is_out_of_step: false };
        let mut capabilities = Vec::new();
        let note = |response: &Response| {
            if let Response::Capabilities(all) = response {
                capabilities.extend(all.iter().filter_map(|one| match one {
                    Capability::Atom(name) => Some(name.to_uppercase()),
                    _ => None,
                }));
            }
        };
        imap.run(Command::new("CAPABILITY"), note).await?;
        Ok(Self { capabilities, ..imap })
    }

    pub fn can(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|own| own == capability)
    }

    /// How many messages one command may cover (RFC 9738). Past it, a search skips the rest and still says OK.
    pub fn message_limit(&self) -> u32 {
        let stated = self.capabilities.iter().find_map(|own| own.strip_prefix("MESSAGELIMIT=")?.parse().ok());
        stated.filter(|limit| *limit > 0).unwrap_or(u32::MAX)
    }

    pub async fn is_alive(&mut self) -> bool {
        let asking = timeout(Duration::from_secs(5), self.run(Command::new("NOOP"), |_| {}));
        matches!(asking.await, Ok(Ok(())))
    }

    /// Runs a command that changes nothing, and shows each response to `see`.
    pub async fn run(&mut self, command: Command, see: impl FnMut(&Response) + Send) -> Result<()> {
        self.change(command, see).await.map_err(|error| match error {
            AppError::Unknown(why) => AppError::Unavailable(why),
            error => error,
        })
    }

    /// Runs a command whose outcome is unknown unless the server says how it ended.
    pub async fn change(&mut self, command: Command, see: impl FnMut(&Response) + Send) -> Result<()> {
        if std::mem::replace(&mut self.is_out_of_step, true) {
            return Err(AppError::Unavailable("the connection to the mail server was lost".into()));
        }
        let size = command.rest.len();
        let exchange = timeout(super::time_for(self.patience, size), self.exchange(command, see)).await;
        // The library's errors can quote mail as it came, with nothing hidden.
        let answer = exchange
            .map_err(|_| AppError::Unknown("the mail server did not answer in time".into()))?
            .ok_or_else(|| {
                AppError::Unknown("the mail server hung up, or its answer cannot be read".into())
            })?;
        self.is_out_of_step = false;
        answer
    }

    async fn exchange(
        &mut self,
        command: Command,
        mut see: impl FnMut(&Response) + Send,
    ) -> Option<Result<()>> {
        let mut pieces = command.agreed.into_iter().chain([command.rest]);
        let id = self.session.run_command(pieces.next()?).await.ok()?;
        for _ in 0..MOST_RESPONSES {
            let response = self.session.read_response().await.ok()??;
            see(response.parsed());
            match response.parsed() {
                Response::Continue(_) => self.session.run_command_untagged(pieces.next()?).await.ok()?,
                Response::Done { tag, status: Status::Ok, .. } if *tag == id => return Some(Ok(())),
                Response::Done { tag, outcome, .. } if *tag == id => {
                    let said = outcome.information.as_deref().unwrap_or("no");
                    return Some(Err(AppError::Rejected(format!("the mail server said \"{said:.200}\""))));
                }
                _ => {}
            }
        }
        None
    }
}

async fn connect(server: &Server) -> Result<Client<Stream>> {
    let tcp = TcpStream::connect((server.host.as_str(), server.port))
        .await
        .map_err(|error| server.unreachable(error))?;
    tcp.set_nodelay(true).ok();
    let no_greeting =
        || server.unreachable("it does not greet as IMAP does; check the port, and whether it wants TLS");
    if server.security == Security::StartTls {
        let mut client = Client::new(tcp);
        client.read_response().await.ok().flatten().ok_or_else(no_greeting)?;
        let turning = client.run_command_and_check_ok("STARTTLS", None);
        turning.await.map_err(|_| server.unreachable("it does not offer STARTTLS"))?;
        // Whatever else came before the handshake goes with the old client's buffer.
        return Ok(Client::new(Either::Right(secure(server, client.into_inner()).await?)));
    }
    let mut client = Client::new(match server.security {
        Security::Plain => Either::Left(tcp),
        _ => Either::Right(secure(server, tcp).await?),
    });
    client.read_response().await.ok().flatten().ok_or_else(no_greeting)?;
    Ok(client)
}

async fn secure(server: &Server, tcp: TcpStream) -> Result<TlsStream<TcpStream>> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    let versions = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .map_err(|error| server.unreachable(error))?;
    let connector =
        TlsConnector::from(Arc::new(versions.with_root_certificates(roots).with_no_client_auth()));
    let name = ServerName::try_from(server.host.clone()).map_err(|error| server.unreachable(error))?;
    connector.connect(name, tcp).await.map_err(|error| server.unreachable(format!("TLS failed: {error}")))
}
