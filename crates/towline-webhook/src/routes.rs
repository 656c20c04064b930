//! The HTTP endpoints.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http_body_util::{BodyExt as _, Full};
use hyper::body::{Body as _, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{Method, Request, StatusCode};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::spawn_blocking;
use towline_core::function::Mutations;
use towline_diagnostic::{Diagnostic, printable};

use crate::certificate::ServingCertificate;
use crate::metrics::{Metrics, Verdict};
use crate::{Log, review};

/// An API server accepts objects of up to 3 MiB, and the review of an update has two.
const MAX_BODY_BYTES: usize = 8 << 20;
/// A larger body is reviewed on another thread, so that it does not delay the probes. For a smaller one, changing
/// threads would be a large part of the time.
const SMALL_BODY_BYTES: usize = 64 << 10;
/// The total size of the bodies in memory.
const MAX_BUFFERED_BYTES: usize = 4 * MAX_BODY_BYTES;
/// The time to receive a body and answer it, which is also an API server's default timeout.
pub(crate) const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

type Response = hyper::Response<Full<Bytes>>;

/// An HTTP error and its cause. The API server then follows the webhook's `failurePolicy`.
type Rejection = (StatusCode, String);

/// The state that all connections share.
pub(crate) struct Routes {
    mutations: Arc<Mutations>,
    certificate: Arc<ServingCertificate>,
    metrics: Metrics,
    /// One permit for each byte of [`MAX_BUFFERED_BYTES`].
    buffer: Semaphore,
    is_stopping: AtomicBool,
    log: Log,
}

impl Routes {
    pub(crate) fn new(
        mutations: Mutations,
        certificate: Arc<ServingCertificate>,
        log: Log,
    ) -> Self {
        Self {
            mutations: Arc::new(mutations),
            certificate,
            metrics: Metrics::default(),
            buffer: Semaphore::new(MAX_BUFFERED_BYTES),
            is_stopping: AtomicBool::new(false),
            log,
        }
    }

    /// Makes `/readyz` fail from now on.
    pub(crate) fn set_stopping(&self) {
        self.is_stopping.store(true, Relaxed);
    }

    pub(crate) async fn handle(&self, request: Request<Incoming>) -> Response {
        let is_read = matches!(*request.method(), Method::GET | Method::HEAD);
        match request.uri().path() {
            "/mutate" if request.method() == Method::POST => self.mutate(request.into_body()).await,
            "/mutate" => text(StatusCode::METHOD_NOT_ALLOWED, "use POST"),
            "/healthz" | "/readyz" | "/metrics" if !is_read => {
                text(StatusCode::METHOD_NOT_ALLOWED, "use GET")
            }
            "/readyz" if self.is_stopping.load(Relaxed) => {
                text(StatusCode::SERVICE_UNAVAILABLE, "stopping")
            }
            "/healthz" | "/readyz" => text(StatusCode::OK, "ok"),
            "/metrics" => {
                let metrics = self.metrics.render(self.certificate.expiry());
                response(StatusCode::OK, "text/plain; version=0.0.4; charset=utf-8", metrics)
            }
            _ => {
                text(StatusCode::NOT_FOUND, "the paths are /mutate, /healthz, /readyz and /metrics")
            }
        }
    }

    async fn mutate(&self, body: Incoming) -> Response {
        let start = Instant::now();
        let answer =
            tokio::time::timeout(REQUEST_TIMEOUT, self.review(body)).await.unwrap_or_else(|_| {
                Err((
                    StatusCode::REQUEST_TIMEOUT,
                    format!("it took longer than {REQUEST_TIMEOUT:?}"),
                ))
            });
        self.metrics
            .record(answer.as_ref().map_or(Verdict::Invalid, |it| it.verdict), start.elapsed());
        match answer {
            Ok(answer) => {
                answer.failures.iter().for_each(self.log);
                response(StatusCode::OK, "application/json", answer.review.to_string())
            }
            Err((status, cause)) => {
                let message = printable(&format!("cannot review the request: {cause}"));
                (self.log)(&Diagnostic::warning(&message));
                text(status, &message)
            }
        }
    }

    async fn review(&self, body: Incoming) -> Result<review::Answer, Rejection> {
        let (body, _permits) = self.read(body).await?;
        let mutations = self.mutations.clone();
        let is_small = body.len() <= SMALL_BODY_BYTES;
        let answer = move || review::answer(&mutations, &body);
        let answer = if is_small { Ok(answer()) } else { spawn_blocking(answer).await };
        let answer =
            answer.map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?;
        answer.map_err(|error| {
            (StatusCode::BAD_REQUEST, format!("it is not an AdmissionReview: {error}"))
        })
    }

    /// Bytes count against the buffer as they arrive, so a client that announces a body and stalls takes none of it.
    async fn read(
        &self,
        mut body: Incoming,
    ) -> Result<(Vec<u8>, Option<SemaphorePermit<'_>>), Rejection> {
        let (mut bytes, mut permits) = (Vec::new(), None::<SemaphorePermit<'_>>);
        loop {
            if body.size_hint().lower().saturating_add(bytes.len() as u64) > MAX_BODY_BYTES as u64 {
                let cause = format!("it is larger than the limit of {} MiB", MAX_BODY_BYTES >> 20);
                return Err((StatusCode::PAYLOAD_TOO_LARGE, cause));
            }
            let Some(frame) = body.frame().await else { return Ok((bytes, permits)) };
            let frame = frame.map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))?;
            let data = frame.into_data().unwrap_or_default();
            let permit = self.buffer.try_acquire_many(data.len() as u32).map_err(|_| {
                let limit = MAX_BUFFERED_BYTES >> 20;
                (
                    StatusCode::SERVICE_UNAVAILABLE,
                    format!("requests in progress exceed the limit of {limit} MiB"),
                )
            })?;
            match &mut permits {
                Some(permits) => permits.merge(permit),
                None => permits = Some(permit),
            }
            bytes.extend_from_slice(&data);
        }
    }
}

fn text(status: StatusCode, line: &str) -> Response {
    response(status, "text/plain; charset=utf-8", format!("{line}\n"))
}

fn response(status: StatusCode, content_type: &'static str, body: String) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
