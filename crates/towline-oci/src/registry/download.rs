//! Fetching a blob, and going on from where a connection broke.

use std::sync::Arc;

use bytes::{Buf, Bytes};
use reqwest::{Response, StatusCode};
use towline_diagnostic::{Diagnostic, Result};

use super::failure::{Failure, with_retries};
use super::transport::{Request, Transport};
use crate::blob::Chunks;

/// A connection that brought this much has earned the download a fresh set of retries.
const GOOD_RUN_BYTES: u64 = 1 << 20;

pub(super) fn start(transport: Arc<Transport>, request: Request, size: u64) -> Chunks {
    let retries = transport.settings.retries;
    let mut download = Download {
        request,
        size,
        response: None,
        delivered: 0,
        to_skip: 0,
        broke_at: 0,
        breaks: 0,
        transport,
    };
    Box::new(std::iter::from_fn(move || {
        (download.delivered < size).then(|| with_retries(retries, || download.advance()))
    }))
}

struct Download {
    transport: Arc<Transport>,
    request: Request,
    size: u64,
    response: Option<Response>,
    delivered: u64,
    /// What a server that ignores `Range` sends a second time.
    to_skip: u64,
    broke_at: u64,
    /// Connections that broke since the last good run.
    breaks: u32,
}

impl Download {
    fn advance(&mut self) -> Result<Bytes, Failure> {
        let mut response = match self.response.take() {
            Some(response) => response,
            None => self.connect()?,
        };
        let chunk = self.next_chunk(&mut response).map_err(|failure| self.count_break(failure))?;
        self.delivered += chunk.len() as u64;
        self.response = Some(response);
        Ok(chunk)
    }

    fn connect(&mut self) -> Result<Response, Failure> {
        let mut request = self.request.clone();
        if self.delivered > 0 {
            request =
                request.header("range", format!("bytes={}-{}", self.delivered, self.size - 1));
        }
        let response = self.transport.send(&request)?;
        let is_rest = response.status() == StatusCode::PARTIAL_CONTENT;
        self.to_skip = if is_rest { 0 } else { self.delivered };
        Ok(response)
    }

    fn next_chunk(&mut self, response: &mut Response) -> Result<Bytes, Failure> {
        while let Some(mut chunk) = self.transport.wait(&self.request, || response.chunk())? {
            let skipped = self.to_skip.min(chunk.len() as u64);
            self.to_skip -= skipped;
            chunk.advance(skipped as usize);
            if !chunk.is_empty() {
                return Ok(chunk);
            }
        }
        Err(Failure::passing(Diagnostic::error(format!(
            "the reply to {} is cut off after {} of {} bytes",
            self.request, self.delivered, self.size
        ))))
    }

    /// Else a server that sends a byte and hangs up would be asked again once for every byte.
    fn count_break(&mut self, failure: Failure) -> Failure {
        let was_good = self.delivered - self.broke_at >= GOOD_RUN_BYTES;
        self.breaks = if was_good { 1 } else { self.breaks + 1 };
        self.broke_at = self.delivered;
        if self.breaks > self.transport.settings.retries {
            failure.lasting(self.breaks)
        } else {
            failure
        }
    }
}
