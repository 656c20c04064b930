//! Storing a blob: a mount if the registry grants one, else one POST and one streamed PUT.
//!
//! Uploads in chunks are never used, as the large registries each break them in another way.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use reqwest::{Body, Method, Response, StatusCode};
use tokio::sync::SemaphorePermit;
use tokio::sync::mpsc::error::SendTimeoutError;
use towline_diagnostic::{Diagnostic, Result};

use super::failure::{Failure, with_retries};
use super::transport::{Reply, Request, Transport};
use crate::Descriptor;
use crate::blob::{Chunks, Opener};

/// Progress is seen piece by piece, so a piece must pass a slow link well within the time-out.
const PIECE_BYTES: usize = 256 << 10;

/// A registry hashes and moves a blob before it answers; it is given a second more for each of these.
const BYTES_PER_SECOND_TO_COMMIT: u64 = 8 << 20;

/// Large blobs that share a link end together, and it then idles while the registry stores them. So they take turns,
/// and a turn ends with the last byte.
pub(super) const LARGE_AT_ONCE: usize = 3;
const LARGE_BYTES: u64 = 8 << 20;

/// `holder` is another repository of the registry that has the blob.
pub(super) fn upload(
    transport: &Transport,
    repository: &str,
    blob: &Descriptor,
    holder: Option<&str>,
    content: Opener<'_>,
) -> Result<()> {
    let start =
        transport.request(Method::POST, repository, "blobs/uploads/").header("content-length", "0");
    // However a mount is refused, the blob can still be uploaded.
    let mut mounted = holder.and_then(|from| transport.call_once(&mount(&start, blob, from)).ok());
    if mounted.as_ref().is_some_and(|reply| reply.status == StatusCode::CREATED) {
        return Ok(());
    }
    with_retries(transport.settings.retries, || {
        let wait_for_turn = || transport.runtime.block_on(transport.large_uploads.acquire()).ok();
        let turn = (blob.size >= LARGE_BYTES).then(wait_for_turn).flatten();
        let session = mounted.take().map_or_else(|| transport.call_once(&start), Ok)?;
        let request = finishing(&start, &session, blob)?;
        let response = stream(transport, &request, blob.size, content()?, turn)?;
        match response.status() {
            status if status.is_success() => Ok(()),
            // The token ran out on the way. The next POST gets a new one.
            StatusCode::UNAUTHORIZED => Err(transport.refusal(&request, response).worth_retrying()),
            _ => Err(transport.refusal(&request, response)),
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

fn finishing(start: &Request, session: &Reply, blob: &Descriptor) -> Result<Request> {
    let url = session.header("location").and_then(|location| session.url.join(location).ok());
    let mut url = url.ok_or_else(|| {
        Diagnostic::error(format!("the reply to {start} names no place to upload to"))
    })?;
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
    turn: Option<SemaphorePermit<'_>>,
) -> Result<Response, Failure> {
    let (runtime, timeout) = (transport.runtime, transport.settings.timeout);
    let (sender, mut receiver) = tokio::sync::mpsc::channel::<io::Result<Bytes>>(2);
    let body = Body::wrap_stream(futures_util::stream::poll_fn(move |cx| receiver.poll_recv(cx)));
    let builder = transport.build(request, transport.authorization(request)?.as_ref())?.body(body);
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
            // The registry has answered early, and its answer says why.
            if !chunk.is_empty() {
                break;
            }
        }
        Ok(())
    };
    let fed = feed();
    drop((sender, turn));
    let patience = timeout.saturating_add(Duration::from_secs(size / BYTES_PER_SECOND_TO_COMMIT));
    let answer = fed.and_then(|()| {
        match runtime.block_on(async { tokio::time::timeout(patience, &mut sending).await }) {
            Ok(Ok(sent)) => sent.map_err(|error| transport.network_failure(request, error)),
            Ok(Err(error)) => Err(Diagnostic::error(format!("{request} failed: {error}")).into()),
            Err(_) => Err(Failure::stalled(request, patience)),
        }
    });
    sending.abort();
    answer
}
