//! What can go wrong with a model, and what a server's refusal means.

use std::time::Duration;

use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;

use crate::{ModelChoice, Provider, endpoint::Endpoint};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    #[error("{0:?} does not name a model. Write PROVIDER:NAME, for example ollama:gpt-oss:20b.")]
    BadChoice(String),
    #[error(
        "{0:?} is not a provider. Use anthropic, openai (also for compatible servers), ollama or openrouter."
    )]
    UnknownProvider(String),
    #[error("The base URL {0}. Write it like http://localhost:8080/v1.")]
    BadBaseUrl(&'static str),
    #[error("There is no key for {provider}. Set {variable}, or add the key in the settings.")]
    MissingKey { provider: Provider, variable: &'static str },
    #[error("The key contains spaces or unusual characters. Copy it again from the provider.")]
    MalformedKey,
    #[error("{server} asks for a key, and none is set. Add the key in {place}.")]
    KeyWanted { server: String, place: String },
    #[error("{server} rejected the key. It is wrong or was revoked: check the key in {place}.")]
    WrongKey { server: String, place: String },
    #[error("The account at {server} is out of credit ({said}). Add credit there, or choose another model.")]
    OutOfCredit { server: String, said: String },
    #[error("{server} does not know the model {name:?} ({said}). Check the model's name and the base URL.")]
    UnknownModel { server: String, name: String, said: String },
    #[error("Cannot reach {server} ({cause}). Check that it is running, and the base URL and the network.")]
    Unreachable { server: String, cause: String },
    #[error(
        "{server} redirects elsewhere, and the key is not sent on. Set the base URL to the final address."
    )]
    Redirected { server: String },
    #[error("The rate limit at {server} was reached ({said}). Try again later, or raise the limit there.")]
    RateLimited { server: String, said: String, retry_after: Option<Duration> },
    #[error("{server} is overloaded or failing ({said}). Try again later.")]
    Unavailable { server: String, said: String, retry_after: Option<Duration> },
    #[error("The reply from {server} broke off ({cause}). Try again, and check the base URL if it persists.")]
    Dropped { server: String, cause: String },
    #[error("{server} went silent for too long. Try again, or choose a faster model.")]
    Silent { server: String },
    #[error(
        "The conversation does not fit the model's context window. Start a new one, or choose a larger model."
    )]
    TooLong,
    #[error("The model cannot take the screenshot ({said}). Choose a model that reads pictures.")]
    NoPictures { said: String },
    #[error("The model's reply was cut off, so none of it was used. Ask for less at once.")]
    CutOff,
    #[error("The model wrote a tool call that cannot be read, so it was not used. Choose a stronger model.")]
    UnreadableCall,
    #[error("The model declined to answer. Reword the request, or choose another model.")]
    Declined,
    #[error("{server} refused the request ({said}). Check that the model can call tools and is open to you.")]
    Refused { server: String, said: String },
    /// The meter's reason.
    #[error("{0}")]
    Unaffordable(String),
    #[error("Cannot set up HTTPS ({0}). Install the system's CA certificates.")]
    NoHttps(String),
}

const TOO_LONG: &[&str] = &[
    "context length",
    "context_length",
    "context size",
    "context window",
    "context limit",
    "prompt is too long",
    "input is too long",
    "request too large",
    "maximum prompt length",
    "maximum number of tokens",
];
const OUT_OF_CREDIT: &[&str] = &["insufficient_quota", "credit balance", "billing_error"];
const NO_PICTURES: &[&str] =
    &["image input", "image_url", "image.source", "support image", "multimodal", "support vision"];

impl ModelError {
    pub(crate) fn from_genai(error: genai::Error, choice: &ModelChoice, endpoint: &Endpoint) -> Self {
        let server = endpoint.server();
        match error {
            genai::Error::HttpError { status, body, headers, .. } => {
                Self::from_refusal(status.as_u16(), &body, retry_after(&headers), choice, endpoint)
            }
            // An error inside a stream has no status of its own, and is nearly always the server's fault.
            genai::Error::ChatResponse { body, .. } => {
                Self::from_refusal(500, &body.to_string(), None, choice, endpoint)
            }
            genai::Error::StreamParse { serde_error, .. } => {
                Self::from_refusal(500, &serde_error.to_string(), None, choice, endpoint)
            }
            genai::Error::WebStream { error, .. } => match error.downcast::<genai::Error>() {
                Ok(inner) => Self::from_genai(*inner, choice, endpoint),
                Err(error) => {
                    let cause = endpoint.quote(&root_cause(&*error));
                    match error.downcast_ref::<reqwest::Error>() {
                        Some(error) if error.is_connect() => Self::Unreachable { server, cause },
                        Some(error) if error.is_timeout() => Self::Silent { server },
                        _ => Self::Dropped { server, cause },
                    }
                }
            },
            other => Self::Dropped { server, cause: endpoint.quote(&other.to_string()) },
        }
    }

    /// Servers agree on few status codes, so the wording of the body decides as well.
    fn from_refusal(
        status: u16,
        body: &str,
        retry_after: Option<Duration>,
        choice: &ModelChoice,
        endpoint: &Endpoint,
    ) -> Self {
        let server = endpoint.server();
        let said = Some(endpoint.quote(&message(body))).filter(|said| !said.is_empty());
        let said = said.unwrap_or_else(|| format!("status {status}"));
        let body = body.to_lowercase();
        let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
        let place = match choice.provider.key_variable() {
            Some(variable) => format!("{variable} or the settings"),
            None => "the settings".to_owned(),
        };
        let about_key = status == 401 || matches!(status, 400 | 403) && mentions(&["api key", "api_key"]);
        match status {
            300..400 => Self::Redirected { server },
            // What the server said is left out, because some quote part of the key.
            _ if about_key && endpoint.has_key() => Self::WrongKey { server, place },
            _ if about_key => Self::KeyWanted { server, place },
            _ if status == 402 || mentions(OUT_OF_CREDIT) => Self::OutOfCredit { server, said },
            _ if status == 413 || mentions(TOO_LONG) => Self::TooLong,
            429 => Self::RateLimited { server, said, retry_after },
            _ if mentions(NO_PICTURES) => Self::NoPictures { said },
            _ if status == 404 || mentions(&["model_not_found", "not a valid model"]) => {
                Self::UnknownModel { server, name: choice.name.clone(), said }
            }
            408 | 409 | 500.. => Self::Unavailable { server, said, retry_after },
            _ => Self::Refused { server, said },
        }
    }
}

fn message(body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let places = ["/error/message", "/error", "/message", "/detail"];
    places.iter().find_map(|place| json.pointer(place)?.as_str()).unwrap_or(body).to_owned()
}

fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    match value.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => Timestamp::now()
            .duration_until(DateTimeParser::new().parse_timestamp(value).ok()?)
            .try_into()
            .ok(),
    }
}
