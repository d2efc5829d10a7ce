//! `tapfirst certificate`.

use std::io::{self, IsTerminal};

use anstream::println;
use anyhow::{Result, ensure};
use tapfirst_engine::{Certificate, ShownCertificate};
use tapfirst_server::api::{CertificateToTrust, SiteToLookAt};

use crate::{
    client::{Client, escaped},
    terminal::{BOLD, Format, HEED, agrees, line, local},
};

#[derive(clap::Args)]
pub struct Certificates {
    #[command(subcommand)]
    verb: Option<Verb>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the certificates that you trust
    List,
    /// Show the certificate that a site has now, and whether it is trusted
    Show { site: String },
    /// Show a site's certificate, and then trust it for that host and port
    #[command(alias = "add")]
    Trust {
        /// A host, a host and port, or an https address
        site: String,
        /// Trust it without asking, if this is its SHA-256 fingerprint
        #[arg(long)]
        fingerprint: Option<String>,
    },
    /// Stop trusting a certificate, and end the connections that rest on it
    Remove { site: String },
}

impl Certificates {
    pub async fn run(self) -> Result<()> {
        let client = Client::new().await?;
        match self.verb.unwrap_or(Verb::List) {
            Verb::List => {
                self.format.print(&client.get::<Vec<Certificate>>("/api/certificates").await?, |all| {
                    if all.is_empty() {
                        println!("No certificates of your own. `tapfirst certificate trust SITE` adds one.");
                    }
                    all.iter().for_each(print);
                })
            }
            Verb::Show { site } => self.format.print(&look(&client, &site).await?, print_shown),
            Verb::Trust { site, fingerprint } => {
                let fingerprint = match fingerprint {
                    Some(given) => Some(given),
                    None => agreed(&client, &site, self.format).await?,
                };
                let Some(fingerprint) = fingerprint else { return Ok(()) };
                let trusted: Certificate =
                    client.post("/api/certificates", &CertificateToTrust { site, fingerprint }).await?;
                self.format.print(&trusted, |it| println!("Trusted that certificate for {}.", it.host))
            }
            Verb::Remove { site } => {
                ensure!(!site.trim().is_empty(), "give the host; `tapfirst certificate list` shows them");
                client.delete(&format!("/api/certificates/{}", escaped(&site))).await?;
                self.format.print(&site, |site| println!("Removed the certificate for {}.", line(site)))
            }
        }
    }
}

async fn look(client: &Client, site: &str) -> Result<ShownCertificate> {
    client.post("/api/shown-certificate", &SiteToLookAt { site: site.into() }).await
}

/// The fingerprint that was shown, if there is anything to trust and the owner says yes.
async fn agreed(client: &Client, site: &str, format: Format) -> Result<Option<String>> {
    ensure!(
        io::stdin().is_terminal() && !format.json,
        "nothing was trusted; run this in a terminal to see the certificate, or give --fingerprint"
    );
    let shown = look(client, site).await?;
    print_shown(&shown);
    let ShownCertificate { certificate: Certificate { fingerprint, .. }, fault, trusted } = shown;
    if fault.is_none() || trusted.as_ref() == Some(&fingerprint) {
        return Ok(None);
    }
    println!("Trust it only if the server itself has that fingerprint. There, this prints it:");
    println!("  openssl x509 -noout -fingerprint -sha256 -in CERTIFICATE_FILE");
    Ok(agrees().await?.then_some(fingerprint))
}

fn print(Certificate { host, fingerprint, subject, issuer, names, expires }: &Certificate) {
    println!("{BOLD}{host}{BOLD:#}");
    let facts = [
        ("SHA-256", fingerprint.clone()),
        ("Issued to", line(subject)),
        ("Issued by", line(issuer)),
        ("Names", line(&names.join(", "))),
        ("Expires", expires.map(local).unwrap_or_default()),
    ];
    for (label, value) in facts.iter().filter(|(_, value)| !value.is_empty()) {
        println!("  {label:<11}{value}");
    }
}

fn print_shown(ShownCertificate { certificate, fault, trusted }: &ShownCertificate) {
    print(certificate);
    match (fault, trusted) {
        (_, Some(trusted)) if *trusted == certificate.fingerprint => println!("You trust it."),
        (None, _) => println!("It is valid, so it needs no exception."),
        (Some(fault), None) => println!("It is refused, because {}.", line(fault)),
        (Some(_), Some(trusted)) => {
            println!(
                "{HEED}It has changed, and is refused.{HEED:#} The one that you trust there is\n  {trusted}"
            );
        }
    }
}
