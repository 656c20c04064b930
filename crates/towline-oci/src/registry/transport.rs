//! Requests to one registry: authentication, redirects, timeouts and retries.

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use reqwest::header::{AUTHORIZATION, HeaderValue, WWW_AUTHENTICATE};
use reqwest::{Client, Method, Proxy, RequestBuilder, Response, StatusCode, Url};
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;
use towline_diagnostic::{Diagnostic, Result};
use towline_images::DOCKER_HUB;

use super::auth::Login;
use super::failure::{Failure, with_retries};
use super::message::{Reply, Request};
use super::options::{Access, RegistryOptions};
use super::proxy::Proxies;
use crate::manifest::MAX_MANIFEST_BYTES;

const MAX_REDIRECTS: usize = 10;

/// Large uploads that share a link finish together, and the link then idles while the registry stores them.
/// Limiting them staggers their ends.
const MAX_LARGE_UPLOADS: usize = 3;

pub(super) struct Transport {
    pub(super) host: String,
    pub(super) options: RegistryOptions,
    pub(super) access: Access,
    pub(super) runtime: &'static Runtime,
    pub(super) large_uploads: Semaphore,
    base: Url,
    client: Client,
    proxies: Proxies,
    pub(super) login: Login,
    has_responded: AtomicBool,
}

impl Transport {
    pub(super) fn new(host: &str, options: RegistryOptions, access: Access) -> Result<Self> {
        let unusable = |cause: &dyn fmt::Display| {
            Diagnostic::error(format!("cannot set up a connection to {host}: {cause}"))
        };
        let scheme = if options.plain_http { "http" } else { "https" };
        let address = if host == DOCKER_HUB { "registry-1.docker.io" } else { host };
        let base =
            Url::parse(&format!("{scheme}://{address}/")).map_err(|error| unusable(&error))?;
        let proxies = Proxies::from_env();
        let rules = proxies.clone();
        let builder = Client::builder()
            .proxy(Proxy::custom(move |url| rules.select(url).ok().flatten()))
            .user_agent(concat!("towline/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .tls_backend_preconfigured(options.tls.client_config()?);
        Ok(Self {
            host: host.to_owned(),
            client: builder.build().map_err(|error| unusable(&error))?,
            runtime: runtime().map_err(|error| unusable(&error))?,
            large_uploads: Semaphore::new(MAX_LARGE_UPLOADS),
            login: Login::default(),
            has_responded: AtomicBool::new(false),
            options,
            base,
            access,
            proxies,
        })
    }

    /// A request for `/v2/REPOSITORY/PATH`.
    pub(super) fn request(&self, method: Method, repository: &str, path: &str) -> Request {
        let mut url = self.base.clone();
        url.set_path(&format!("/v2/{repository}/{path}"));
        let actions = if self.access == Access::Push { "pull,push" } else { "pull" };
        let scopes = vec![format!("repository:{repository}:{actions}")];
        Request { scopes, ..Request::new(method, url) }
    }

    /// A request for `/v2/`, which needs a login but no access to any repository.
    pub(super) fn ping(&self) -> Request {
        let mut url = self.base.clone();
        url.set_path("/v2/");
        Request { scopes: vec![String::new()], ..Request::new(Method::GET, url) }
    }

    /// Sends a request with retries, and reads its small reply into memory.
    pub(super) fn call(&self, request: &Request) -> Result<Reply> {
        with_retries(self.options.retries, || self.call_once(request))
    }

    pub(super) fn call_once(&self, request: &Request) -> Result<Reply, Failure> {
        self.read(request, self.send(request)?)
    }

    /// Makes one attempt. Returns the response with its body unread, if its status is a success or is accepted.
    pub(super) fn send(&self, request: &Request) -> Result<Response, Failure> {
        if request.scopes.is_empty() {
            return self.check_status(request, self.follow(request, None)?);
        }
        self.with_renewal(|| self.send_with_login(request))
    }

    /// Makes a second attempt if the credential is refused, and there is a newer one.
    pub(super) fn with_renewal<T>(
        &self,
        attempt: impl Fn() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let generation = self.login.generation();
        match attempt() {
            // ECR answers an expired password with 403.
            Err(Failure {
                refusal: Some(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN),
                ..
            }) if self.login.renew(generation, &self.host, &self.options) => attempt(),
            result => result,
        }
    }

    fn send_with_login(&self, request: &Request) -> Result<Response, Failure> {
        let generation = self.login.generation();
        let authorization = self.authorization(request)?;
        let mut response = self.follow(request, authorization.as_ref())?;
        // Only the registry itself may request credentials, not a host that it redirects to.
        if response.status() == StatusCode::UNAUTHORIZED && self.is_registry(response.url()) {
            let challenge = self.read(request, response)?;
            self.login.challenged(&challenge.headers, &request.scopes, authorization.as_ref());
            response = self.follow(request, self.authorization(request)?.as_ref())?;
        }
        if response.status().is_success() {
            self.login.confirm(generation);
        }
        self.check_status(request, response)
    }

    fn check_status(&self, request: &Request, response: Response) -> Result<Response, Failure> {
        let status = response.status();
        let is_challenge =
            status == StatusCode::UNAUTHORIZED && response.headers().contains_key(WWW_AUTHENTICATE);
        if status.is_success() || request.accepted.contains(&status) && !is_challenge {
            return Ok(response);
        }
        Err(self.status_failure(request, response))
    }

    pub(super) fn status_failure(&self, request: &Request, response: Response) -> Failure {
        let last_hop = Request { url: response.url().clone(), ..request.clone() };
        match self.read(&last_hop, response) {
            Ok(mut reply) => {
                reply.body = self.login.without_secrets(&reply.body);
                Failure::from_reply(&last_hop, &reply, self.login.describe())
            }
            Err(failure) => failure,
        }
    }

    pub(super) fn authorization(&self, request: &Request) -> Result<Option<HeaderValue>, Failure> {
        if request.scopes.is_empty() || !self.is_registry(&request.url) {
            return Ok(None);
        }
        self.login
            .authorization(&self.host, &self.options, &request.scopes, |it| self.call_once(it))
    }

    fn is_registry(&self, url: &Url) -> bool {
        url.origin() == self.base.origin()
    }

    pub(super) fn follow(
        &self,
        request: &Request,
        authorization: Option<&HeaderValue>,
    ) -> Result<Response, Failure> {
        let mut hop = request.clone();
        for _ in 0..=MAX_REDIRECTS {
            let is_same_origin = hop.url.origin() == request.url.origin();
            let builder = self.build(&hop, authorization.filter(|_| is_same_origin))?;
            let response = self.wait(&hop, || builder.body(hop.body.clone()).send())?;
            self.has_responded.store(true, Ordering::Relaxed);
            let location = response.headers().get("location").and_then(|to| to.to_str().ok());
            let location = location.filter(|_| response.status().is_redirection());
            let Some(url) = location.and_then(|to| hop.url.join(to).ok()) else {
                return Ok(response);
            };
            if url.origin() != hop.url.origin() {
                hop.headers.retain(|(name, _)| *name != AUTHORIZATION);
                // The body of a token request contains the secret.
                if request.scopes.is_empty() && !request.body.is_empty() {
                    return Ok(response);
                }
            }
            hop.url = url;
        }
        Err(Diagnostic::error(format!("{request} is redirected more than {MAX_REDIRECTS} times"))
            .into())
    }

    /// Builds a request without its body.
    pub(super) fn build(
        &self,
        request: &Request,
        authorization: Option<&HeaderValue>,
    ) -> Result<RequestBuilder> {
        if request.url.scheme() != "https" && !self.options.plain_http {
            let message = format!("{} points to {request}, which has no TLS", self.host);
            let help = "behind a proxy, the server needs the header X-Forwarded-Proto: https";
            return Err(Diagnostic::error(message).with_help(help));
        }
        self.proxies.select(&request.url)?;
        let mut builder = self.client.request(request.method.clone(), request.url.clone());
        for (name, value) in &request.headers {
            builder = builder.header(*name, value);
        }
        Ok(authorization
            .into_iter()
            .fold(builder, |builder, value| builder.header(AUTHORIZATION, value)))
    }

    /// Waits for one step of a request.
    pub(super) fn wait<T, F: Future<Output = reqwest::Result<T>>>(
        &self,
        request: &Request,
        step: impl FnOnce() -> F,
    ) -> Result<T, Failure> {
        let timeout = self.options.timeout;
        match self.runtime.block_on(async { tokio::time::timeout(timeout, step()).await }) {
            Ok(result) => result.map_err(|error| self.network_failure(request, error)),
            Err(_) => Err(Failure::stalled(request, timeout)),
        }
    }

    pub(super) fn network_failure(&self, request: &Request, error: reqwest::Error) -> Failure {
        let has_responded = self.has_responded.load(Ordering::Relaxed);
        let failure =
            Failure::network(request, &error.without_url(), &self.options.tls, has_responded);
        let proxy = self.proxies.select(&request.url).ok().flatten();
        let note = |proxy: Url| {
            let proxy = proxy.origin().ascii_serialization();
            format!(
                "the request went through the proxy {proxy}, since NO_PROXY does not exclude its host"
            )
        };
        proxy.map(note).into_iter().fold(failure, Failure::with_note)
    }

    fn read(&self, request: &Request, mut response: Response) -> Result<Reply, Failure> {
        let mut body = Vec::new();
        while let Some(chunk) = self.wait(request, || response.chunk())? {
            body.extend_from_slice(&chunk);
            if body.len() as u64 > MAX_MANIFEST_BYTES {
                let limit = MAX_MANIFEST_BYTES >> 20;
                let message = format!("the reply to {request} is larger than {limit} MiB");
                return Err(Diagnostic::error(message).into());
            }
        }
        let (status, url) = (response.status(), response.url().clone());
        let headers = std::mem::take(response.headers_mut());
        Ok(Reply { status, url, headers, body: body.into() })
    }
}

/// The runtime for all network I/O. Hashing and file I/O stay on the calling threads.
fn runtime() -> Result<&'static Runtime, &'static std::io::Error> {
    static RUNTIME: OnceLock<std::io::Result<Runtime>> = OnceLock::new();
    let start =
        || tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    RUNTIME.get_or_init(start).as_ref()
}
