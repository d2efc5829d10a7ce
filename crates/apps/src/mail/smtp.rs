//! One SMTP connection, which sends at most one message and never tries again.

use std::time::Duration;

use lettre::{
    address::Envelope,
    transport::smtp::{
        Error,
        authentication::{Credentials, Mechanism},
        client::{AsyncSmtpConnection, TlsParameters},
        extension::ClientId,
    },
};
use tokio::time::timeout;

use super::{
    Key, SignInError,
    account::{Security, Settings},
};
use crate::{AppError, error::Result};

pub(super) struct Smtp {
    connection: AsyncSmtpConnection,
    patience: Duration,
}

impl Smtp {
    pub async fn open(settings: &Settings, key: &Key) -> std::result::Result<Self, SignInError> {
        let (server, patience) = (&settings.smtp, settings.patience);
        let (mechanisms, secret): (&[_], _) = match key {
            Key::Password(password) => (&[Mechanism::Plain, Mechanism::Login], password),
            Key::Token(token) => (&[Mechanism::Xoauth2], token),
        };
        let connecting = async {
            let (hello, tls) = (ClientId::default(), || TlsParameters::new(server.host.clone()));
            let at_once = (server.security == Security::Tls).then(tls).transpose()?;
            let address = (server.host.as_str(), server.port);
            let mut connection =
                AsyncSmtpConnection::connect_tokio1(address, None, &hello, at_once, None).await?;
            if server.security == Security::StartTls {
                connection.starttls(tls()?, &hello).await?;
            }
            Ok::<_, Error>(connection)
        };
        let signing_in = async {
            let mut connection = connecting.await.map_err(|error| server.unreachable(error))?;
            if connection.server_info().get_auth_mechanism(mechanisms).is_some() {
                let credentials = Credentials::new(settings.user.clone(), secret.clone());
                connection.auth(mechanisms, &credentials).await.map_err(|error| match key {
                    // Gmail turns a token down with a further challenge, which lettre takes for a fault of ours.
                    Key::Token(_) if error.is_client() => SignInError::Refused(error.to_string()),
                    _ if error.is_permanent() => {
                        SignInError::Refused(format!("{} said {:.200}", server.host, error.to_string()))
                    }
                    _ => server.unreachable(error).into(),
                })?;
            } else if server.security != Security::Plain {
                return Err(server.unreachable("it does not offer this way of signing in").into());
            }
            Ok(Self { connection, patience })
        };
        timeout(patience, signing_in).await.map_err(|_| server.unreachable("it does not answer"))?
    }

    /// Gives the server's receipt. If it refuses one recipient, nobody gets the message.
    pub async fn send(mut self, envelope: &Envelope, message: &str) -> Result<String> {
        let sending = self.connection.send(envelope, message.as_bytes());
        let answer = timeout(super::time_for(self.patience, message.len()), sending).await;
        match answer.map_err(|_| AppError::Unknown("the mail server did not answer in time".into()))? {
            Ok(receipt) => {
                self.quit().await;
                Ok(receipt.first_line().unwrap_or_default().into())
            }
            Err(error) if error.status().is_some() || error.is_client() => {
                Err(AppError::Rejected(format!("the mail server did not take it: {error}")))
            }
            Err(error) => {
                Err(AppError::Unknown(format!("the connection to the mail server broke ({error})")))
            }
        }
    }

    pub async fn quit(mut self) {
        timeout(Duration::from_secs(2), self.connection.quit()).await.ok();
    }
}
