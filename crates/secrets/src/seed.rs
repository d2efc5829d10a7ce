//! The seed behind an authenticator app's one-time codes (RFC 6238).

use std::{
    str::FromStr,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use secrecy::SecretString;
use totp_rs::{Builder, Secret, Totp};

/// 80 bits, which is the least that sites hand out.
const SHORTEST_BYTES: usize = 10;

pub struct Seed(Totp);

/// Never quotes the input, which may be a seed with one slip in it.
#[derive(Debug, thiserror::Error)]
#[error(
    "that is not a one-time-code seed: give the setup key that the site shows beside its QR code \
     (16 or more of the letters A to Z and digits 2 to 7), or its otpauth://totp/ address"
)]
pub struct BadSeed;

/// Reads Base32 as sites show it, in any case and in groups, or an `otpauth://` address.
impl FromStr for Seed {
    type Err = BadSeed;

    fn from_str(text: &str) -> Result<Self, BadSeed> {
        let (mut key, mut builder) = (text.to_owned(), Builder::new());
        if let Ok(address) = url::Url::parse(text.trim()) {
            if address.scheme() != "otpauth" || address.host_str() != Some("totp") {
                return Err(BadSeed);
            }
            for (name, value) in address.query_pairs() {
                match &*name {
                    "secret" => key = value.into(),
                    "digits" => builder = builder.with_digits(within(&value, 6..=8)?),
                    "period" => builder = builder.with_step_duration(within(&value, 10..=300)?),
                    "algorithm" => {
                        builder = builder.with_algorithm(value.to_uppercase().try_into().or(Err(BadSeed))?);
                    }
                    _ => {}
                }
            }
        }
        let key = key.replace(|c: char| c.is_whitespace() || "-=".contains(c), "").to_uppercase();
        let key = Secret::try_from_base32(key).ok().filter(|key| key.as_bytes().len() >= SHORTEST_BYTES);
        // The RFC asks for 128 bits, and many sites give fewer.
        Ok(Self(builder.with_secret(key.ok_or(BadSeed)?).build_noncompliant()))
    }
}

fn within<T: FromStr + PartialOrd>(text: &str, range: std::ops::RangeInclusive<T>) -> Result<T, BadSeed> {
    text.parse().ok().filter(|number| range.contains(number)).ok_or(BadSeed)
}

impl Seed {
    pub fn code(&self, at: SystemTime) -> SecretString {
        self.0.generate(since_epoch(at).as_secs()).to_string().into()
    }

    /// For how much longer the code of that moment is the current one.
    pub fn time_left(&self, at: SystemTime) -> Duration {
        let now = since_epoch(at);
        Duration::from_secs(self.0.next_step(now.as_secs())).saturating_sub(now)
    }

    /// The key in plain Base32, as a page would show it.
    pub fn key(&self) -> SecretString {
        self.0.secret().to_base32().into()
    }
}

fn since_epoch(time: SystemTime) -> Duration {
    time.duration_since(UNIX_EPOCH).unwrap_or_default()
}
