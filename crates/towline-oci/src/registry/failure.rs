//! Why a request failed, and whether it is worth making again.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::time::{Duration, SystemTime};

use oci_client::errors::OciEnvelope;
use reqwest::StatusCode;
use towline_diagnostic::{Diagnostic, Result};

use super::transport::{Reply, Request};
use crate::printable;

const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// A registry that asks for more patience than this is reported instead.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(120);

pub(super) struct Failure {
    error: Diagnostic,
    /// The least time to wait before another attempt; `None` if that would fail too.
    retry_after: Option<Duration>,
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        Self { error, retry_after: None }
    }
}

impl Failure {
    pub(super) fn passing(error: Diagnostic) -> Self {
        Self { error, retry_after: Some(Duration::ZERO) }
    }

    pub(super) fn worth_retrying(self) -> Self {
        Self::passing(self.error)
    }

    /// The same failure, now that it has come too often.
    pub(super) fn lasting(self, attempts: u32) -> Self {
        match attempts {
            0 | 1 => self.error.into(),
            _ => self.error.with_note(format!("gave up after {attempts} attempts")).into(),
        }
    }

    pub(super) fn stalled(request: &Request, timeout: Duration) -> Self {
        Self::passing(
            Diagnostic::error(format!("{request} timed out: no progress for {timeout:?}"))
                .with_help("check the network, or allow more time with --registry-timeout"),
        )
    }

    /// A registry that never answered is not waited for; one that did may be restarting.
    pub(super) fn network(request: &Request, error: &reqwest::Error, has_answered: bool) -> Self {
        let cause = root_cause(error);
        let message =
            Diagnostic::error(format!("{request} failed: {}", printable(&cause.to_string())));
        let is_dropped = cause.downcast_ref::<io::Error>().is_some_and(|cause| {
            matches!(cause.kind(), ErrorKind::ConnectionReset | ErrorKind::UnexpectedEof)
        });
        let help = match cause.downcast_ref::<rustls::Error>() {
            Some(rustls::Error::InvalidMessage(_)) => {
                "if the registry has no TLS, add --plain-http"
            }
            Some(rustls::Error::AlertReceived(_)) => {
                "if the registry wants a client certificate, give it with --cert-file and --key-file"
            }
            Some(rustls::Error::InvalidCertificate(rustls::CertificateError::Other(_))) => {
                "if the registry's certificate is self-signed, give that very file with --ca-file"
            }
            Some(_) => "use the name in the registry's certificate, and give its CA with --ca-file",
            None if error.is_builder() => return message.into(),
            None if has_answered || is_dropped || !error.is_connect() => {
                return Self::passing(message);
            }
            None => "check the host and the port, and that the registry is running",
        };
        message.with_help(help).into()
    }

    /// `login` says which credential was used.
    pub(super) fn refusal(request: &Request, reply: &Reply, login: String) -> Self {
        let status = reply.status;
        let said = explanation(&reply.body);
        let mut error = Diagnostic::error(format!("{request} was answered with {status}{said}"));
        if matches!(status.as_u16(), 401 | 403 | 429) {
            error = error.with_note(login);
        }
        let help = match status.as_u16() {
            400 if said.contains("HTTPS") => Some("the registry has TLS: leave out --plain-http"),
            401 | 403 => Some(
                "check the name, and log in with `helm registry login` or with --username and --password",
            ),
            429 => Some("try again later, or log in: registries allow known users more"),
            _ => None,
        };
        error = help.into_iter().fold(error, Diagnostic::with_help);
        let is_passing = matches!(status.as_u16(), 408 | 429)
            || status.is_server_error() && status != StatusCode::NOT_IMPLEMENTED;
        match reply.header("retry-after").and_then(parse_retry_after).unwrap_or_default() {
            _ if !is_passing => error.into(),
            pause if pause > MAX_RETRY_AFTER => {
                error.with_note(format!("the registry asks to wait {} s", pause.as_secs())).into()
            }
            pause => Self { error, retry_after: Some(pause) },
        }
    }
}

/// Makes an attempt, and up to `retries` more while its failure may pass.
pub(super) fn with_retries<T>(
    retries: u32,
    mut attempt: impl FnMut() -> Result<T, Failure>,
) -> Result<T> {
    let (mut attempts, mut pause) = (1, FIRST_PAUSE);
    loop {
        match attempt() {
            Ok(value) => return Ok(value),
            Err(Failure { retry_after: Some(asked), .. }) if attempts <= retries => {
                std::thread::sleep(asked.max(pause));
            }
            Err(failure) if failure.retry_after.is_some() => {
                return Err(failure.lasting(attempts).error);
            }
            Err(failure) => return Err(failure.error),
        }
        (attempts, pause) = (attempts + 1, (pause * 2).min(LONGEST_PAUSE));
    }
}

fn parse_retry_after(text: &str) -> Option<Duration> {
    let until = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    text.parse().ok().map(Duration::from_secs).or_else(until)
}

/// The outer errors only repeat the URL, whose query may hold a secret.
fn root_cause(error: &reqwest::Error) -> &(dyn Error + 'static) {
    let mut cause: &(dyn Error + 'static) = error;
    loop {
        // An `io::Error` does not count the error that it wraps as its source.
        let wrapped = cause.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
        match wrapped.map(|inner| inner as &dyn Error).or(cause.source()) {
            Some(inner) => cause = inner,
            None => return cause,
        }
    }
}

/// The registry's own codes and words, after a colon.
fn explanation(body: &[u8]) -> String {
    let text = match serde_json::from_slice::<OciEnvelope>(body) {
        Ok(envelope) => {
            let errors = envelope.errors.iter().map(|error| {
                let code = serde_json::to_string(&error.code).unwrap_or_default();
                format!("{} {}", code.trim_matches('"'), error.message)
            });
            errors.collect::<Vec<_>>().join("; ")
        }
        // A page of markup says nothing in its first line, and storage services repeat the signed URL in theirs.
        Err(_) if body.trim_ascii_start().starts_with(b"<") => String::new(),
        Err(_) => String::from_utf8_lossy(body).into_owned(),
    };
    if text.trim().is_empty() { String::new() } else { format!(": {}", printable(&text)) }
}
