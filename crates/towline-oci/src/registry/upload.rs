//! Uploads a blob: a cross-repository mount if the registry allows it, otherwise one POST and one streamed PUT.
//!
//! Chunked uploads are never used, because each of the large registries has different bugs in them.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use reqwest::{Body, Method, Response, StatusCode};
use tokio::sync::SemaphorePermit;
use tokio::sync::mpsc::error::SendTimeoutError;
use towline_diagnostic::{Diagnostic, Result};

use super::failure::{Failure, with_retries};
use super::message::{Reply, Request};
use super::transport::Transport;
use crate::Descriptor;
use crate::blob::{Chunks, Opener};

/// The timeout applies to each piece, so a piece must be small enough for a slow link.
const PIECE_BYTES: usize = 256 << 10;

/// A registry hashes and moves a blob before it responds, so the timeout is extended at this rate.
const BYTES_PER_SECOND_TO_COMMIT: u64 = 8 << 20;

/// An upload of this size needs a permit, which it releases after sending its last byte.
const LARGE_BYTES: u64 = 8 << 20;

/// `mount_source` is another repository of the registry that has the blob.
pub(super) fn upload(
    transport: &Transport,
    repository: &str,
    blob: &Descriptor,
    mount_source: Option<&str>,
    content: Opener<'_>,
) -> Result<()> {
    let start =
        transport.request(Method::POST, repository, "blobs/uploads/").header("content-length", "0");
    // If the mount fails for any reason, the blob can still be uploaded.
    let mut mounted =
        mount_source.and_then(|from| transport.call_once(&mount(&start, blob, from)).ok());
    if mounted.as_ref().is_some_and(|reply| reply.status == StatusCode::CREATED) {
        return Ok(());
    }
    with_retries(transport.options.retries, || {
        let acquire = || transport.runtime.block_on(transport.large_uploads.acquire()).ok();
        let permit = (blob.size >= LARGE_BYTES).then(acquire).flatten();
        let session = mounted.take().map_or_else(|| transport.call_once(&start), Ok)?;
        let request = put_request(&start, &session, blob)?;
        let generation = transport.login.generation();
        let has_new_login =
            || transport.login.renew(generation, &transport.host, &transport.options);
        let response = stream(transport, &request, blob.size, content()?, permit)?;
        match response.status() {
            status if status.is_success() => Ok(()),
            // The token or the password expired during the upload. The next POST gets a new token.
            status
                if status == StatusCode::UNAUTHORIZED
                    || status == StatusCode::FORBIDDEN && has_new_login() =>
            {
                Err(transport.status_failure(&request, response).into_transient())
            }
            _ => Err(transport.status_failure(&request, response)),
        }
    })
}

fn mount(start: &Request, blob: &Descriptor, from: &str) -> Request {
    let mut request = start.clone();
    let digest = blob.digest.to_string();
    request.url.query_pairs_mut().extend_pairs([("mount", digest.as_str()), ("from", from)]);
    // Second, since some token servers honour only the first scope.
    request.scopes.push(format!("repository:{from}:pull"));
    request
}

fn put_request(start: &Request, session: &Reply, blob: &Descriptor) -> Result<Request> {
    let url = session.header("location").and_then(|location| session.url.join(location).ok());
    let mut url = url
        .ok_or_else(|| Diagnostic::error(format!("the reply to {start} has no upload location")))?;
    url.query_pairs_mut().append_pair("digest", &blob.digest.to_string());
    let request = Request { scopes: start.scopes.clone(), ..Request::new(Method::PUT, url) };
    Ok(request
        .header("content-type", "application/octet-stream")
        .header("content-length", blob.size.to_string()))
}

/// Reads and verifies on this thread while the runtime sends.
fn stream(
    transport: &Transport,
    request: &Request,
    size: u64,
    chunks: Chunks,
    permit: Option<SemaphorePermit<'_>>,
) -> Result<Response, Failure> {
    let (runtime, timeout) = (transport.runtime, transport.options.timeout);
    let (sender, mut receiver) = tokio::sync::mpsc::channel::<io::Result<Bytes>>(2);
    let body = Body::wrap_stream(futures_util::stream::poll_fn(move |cx| receiver.poll_recv(cx)));
    // Another thread may have found the token expired since this upload began.
    let authorization = transport.with_renewal(|| transport.authorization(request))?;
    let builder = transport.build(request, authorization.as_ref())?.body(body);
    let mut sending = runtime.spawn(async move { builder.send().await });

    let feed = || {
        for chunk in chunks {
            let mut chunk = chunk?;
            while !chunk.is_empty() && !sending.is_finished() {
                let piece = chunk.split_to(chunk.len().min(PIECE_BYTES));
                match runtime.block_on(async { sender.send_timeout(Ok(piece), timeout).await }) {
                    Ok(()) => {}
                    Err(SendTimeoutError::Timeout(_)) if !sending.is_finished() => {
                        return Err(Failure::stalled(request, timeout));
                    }
                    Err(_) => return Ok(()),
                }
            }
            // The registry responded early, and its response has the reason.
            if !chunk.is_empty() {
                break;
            }
        }
        Ok(())
    };
    let fed = feed();
    drop((sender, permit));
    let commit_timeout =
        timeout.saturating_add(Duration::from_secs(size / BYTES_PER_SECOND_TO_COMMIT));
    let response = fed.and_then(|()| {
        match runtime.block_on(async { tokio::time::timeout(commit_timeout, &mut sending).await }) {
            Ok(Ok(sent)) => sent.map_err(|error| transport.network_failure(request, error)),
            Ok(Err(error)) => Err(Diagnostic::error(format!("{request} failed: {error}")).into()),
            Err(_) => Err(Failure::stalled(request, commit_timeout)),
        }
    });
    sending.abort();
    response
}
