//! The reading half of the distribution specification.

use std::collections::BTreeMap;
use std::ops::Bound;

use bytes::Bytes;
use hyper::header::HeaderValue;
use hyper::http::request::Parts;
use hyper::{Method, Response, StatusCode};
use reqwest::Url;
use serde_json::{Value, json};
use towline_diagnostic::{Diagnostic, Result};

use crate::blob::{self, Chunks};
use crate::manifest::{Manifest, OCI_INDEX};
use crate::{Descriptor, Digest, Layout, Name, Store, attachments};

type Answer = Response<Chunks>;

/// A layout, with its manifests by repository and tag.
pub struct Catalog {
    layout: Layout,
    repositories: BTreeMap<String, BTreeMap<String, Descriptor>>,
}

impl Catalog {
    /// `fallback` is as for [`Layout::artifacts`].
    pub fn new(layout: Layout, fallback: &str) -> Result<Self> {
        let mut repositories: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
        for artifact in layout.artifacts(fallback)? {
            let tags = repositories.entry(artifact.name.repository).or_default();
            tags.insert(artifact.name.tag, artifact.manifest);
        }
        Ok(Self { layout, repositories })
    }

    /// Those that a person would ask for, so not the tags of signatures.
    pub fn names(&self) -> impl Iterator<Item = Name> {
        let names = self.repositories.iter();
        let names = names.flat_map(|(name, tags)| tags.keys().map(move |tag| Name::new(name, tag)));
        names.filter(|name| !attachments::is_legacy_tag(&name.tag))
    }

    pub(super) fn answer(&self, request: &Parts) -> Result<Answer> {
        if !matches!(request.method, Method::GET | Method::HEAD) {
            return Ok(refusal(
                StatusCode::METHOD_NOT_ALLOWED,
                "UNSUPPORTED",
                "this registry is read-only",
            ));
        }
        let path = request.uri.path().replace("%3A", ":").replace("%3a", ":");
        let query = Query::of(request);
        let parts: Vec<&str> = path.trim_matches('/').split('/').collect();
        Ok(match &parts[..] {
            ["v2"] => json_answer(&json!({})),
            ["v2", "_catalog"] => page(&self.repositories, &query, json!({}), "repositories"),
            ["v2", name @ .., "tags", "list"] => {
                match self.repositories.get_key_value(&name.join("/")) {
                    Some((name, tags)) => page(tags, &query, json!({"name": name}), "tags"),
                    None => self.unknown_name(),
                }
            }
            ["v2", name @ .., "manifests", version] => self.manifest(&name.join("/"), version)?,
            ["v2", _, .., "blobs", digest] => self.blob(digest)?,
            ["v2", _, .., "referrers", digest] => self.referrers(digest, &query)?,
            _ => refusal(
                StatusCode::NOT_FOUND,
                "NOT_FOUND",
                "this is an OCI registry: ask below /v2/",
            ),
        })
    }

    fn manifest(&self, repository: &str, version: &str) -> Result<Answer> {
        let tags = self.repositories.get(repository);
        let found = match tags.and_then(|tags| tags.get(version)) {
            Some(tagged) => Some(tagged.clone()),
            // A digest may well be that of a layer, which is no manifest.
            None => self.layout.resolve(repository, version).ok().flatten(),
        };
        match found {
            Some(manifest) => self.content(&manifest),
            None if tags.is_none() => Ok(self.unknown_name()),
            None => Ok(refusal(StatusCode::NOT_FOUND, "MANIFEST_UNKNOWN", "no such tag or digest")),
        }
    }

    fn blob(&self, digest: &str) -> Result<Answer> {
        let Ok(digest) = digest.parse::<Digest>() else { return Ok(invalid_digest()) };
        match self.layout.size_of(digest)? {
            Some(size) => self.content(&Descriptor::new("application/octet-stream", digest, size)),
            None => Ok(refusal(StatusCode::NOT_FOUND, "BLOB_UNKNOWN", "no such blob")),
        }
    }

    fn referrers(&self, subject: &str, query: &Query) -> Result<Answer> {
        let Ok(subject) = subject.parse() else { return Ok(invalid_digest()) };
        let mut referrers = self.layout.referrers("", subject)?;
        let wanted = query.get("artifactType");
        referrers.retain(|referrer| wanted.is_none() || referrer.artifact_type == wanted);
        let mut answer = bytes_answer(OCI_INDEX, Manifest::index(referrers).to_bytes()?);
        if wanted.is_some() {
            set(&mut answer, "oci-filters-applied", "artifactType");
        }
        Ok(answer)
    }

    fn content(&self, descriptor: &Descriptor) -> Result<Answer> {
        let chunks = self.layout.content().open(descriptor)?;
        let mut answer = answer(&descriptor.media_type, descriptor.size, chunks);
        set(&mut answer, "docker-content-digest", &descriptor.digest.to_string());
        Ok(answer)
    }

    fn unknown_name(&self) -> Answer {
        let some: Vec<&str> = self.repositories.keys().take(5).map(String::as_str).collect();
        let message = format!("no such repository; among those here: {}", some.join(", "));
        refusal(StatusCode::NOT_FOUND, "NAME_UNKNOWN", &message)
    }
}

struct Query(Option<Url>);

impl Query {
    fn of(request: &Parts) -> Self {
        Self(request.uri.query().and_then(|query| format!("query:?{query}").parse().ok()))
    }

    fn get(&self, name: &str) -> Option<String> {
        self.0.as_ref()?.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into())
    }
}

/// Up to `n` keys after `last`, as the field `field` of `body`.
fn page<T>(all: &BTreeMap<String, T>, query: &Query, mut body: Value, field: &str) -> Answer {
    let count = query.get("n").and_then(|n| n.parse().ok()).unwrap_or(usize::MAX);
    let start = query.get("last").map_or(Bound::Unbounded, Bound::Excluded);
    let mut rest = all.range((start, Bound::Unbounded)).map(|(key, _)| key.as_str());
    let keys: Vec<&str> = rest.by_ref().take(count).collect();
    body[field] = json!(keys);
    let mut answer = json_answer(&body);
    if let (Some(last), Some(_)) = (keys.last(), rest.next()) {
        set(&mut answer, "link", &format!("<?n={count}&last={last}>; rel=\"next\""));
    }
    answer
}

pub(super) fn internal_error(error: &Diagnostic) -> Answer {
    refusal(StatusCode::INTERNAL_SERVER_ERROR, "UNKNOWN", error.message())
}

fn invalid_digest() -> Answer {
    refusal(StatusCode::BAD_REQUEST, "DIGEST_INVALID", "that is no SHA-256 digest")
}

fn refusal(status: StatusCode, code: &str, message: &str) -> Answer {
    let mut answer = json_answer(&json!({"errors": [{"code": code, "message": message}]}));
    *answer.status_mut() = status;
    answer
}

fn json_answer(body: &Value) -> Answer {
    bytes_answer("application/json", body.to_string().into())
}

fn bytes_answer(media_type: &str, body: Bytes) -> Answer {
    answer(media_type, body.len() as u64, blob::whole(body))
}

fn answer(media_type: &str, size: u64, chunks: Chunks) -> Answer {
    let mut answer = Response::new(chunks);
    set(&mut answer, "content-type", media_type);
    set(&mut answer, "content-length", &size.to_string());
    set(&mut answer, "docker-distribution-api-version", "registry/2.0");
    // A layout may state any media type, and a browser must not run what it holds.
    set(&mut answer, "content-security-policy", "sandbox");
    answer
}

fn set(answer: &mut Answer, name: &'static str, value: &str) {
    if let Ok(value) = HeaderValue::from_str(value) {
        answer.headers_mut().insert(name, value);
    }
}
