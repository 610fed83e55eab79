//! Serves `POST /hook/AGENT` on 127.0.0.1. It does what `whydid hook` does, for a tool that can send
//! HTTP but not run a program.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::hook;
use crate::agents::hook::{Call, Format};
use crate::engine::project::{self, Engine, Spool};
use crate::model::ErrorReport;
use crate::platform;

const PREFERRED_PORT: u16 = 4927;

/// What comes before the agent's name in a request's path.
const PATH_PREFIX: &str = "/hook/";

const MAX_HEAD_BYTES: usize = 16 << 10;

const MAX_BODY_BYTES: usize = 8 << 20;

const MAX_CONNECTIONS: usize = 64;

/// How long a client gets to send its request.
const READ_TIMEOUT: Duration = Duration::from_secs(5);

/// Says why a request is not answered with "200 OK".
enum Refusal {
    /// The request is not whydid's to answer, or the client has gone.
    Silence,
    /// The request is answered with this status and body.
    Status(&'static str, String),
}

impl Refusal {
    fn status(status: &'static str, reason: impl ToString) -> Self {
        Self::Status(status, reason.to_string() + "\n")
    }
}

impl From<io::Error> for Refusal {
    fn from(_: io::Error) -> Self {
        Self::Silence
    }
}

/// Holds what a request's line and headers announce.
struct RequestHead {
    format: Format,
    /// The length of the head itself, in bytes.
    length: usize,
    body_length: usize,
    /// Whether the client waits for "100 Continue" before it sends the body.
    awaits_continue: bool,
}

/// Takes hooks' payloads over HTTP, from clients that can read the project's token.
pub(super) struct Endpoint {
    engine: Arc<Engine>,
    address: SocketAddr,
    /// The token is kept as a hash, since hashes compare in constant time.
    token_hash: blake3::Hash,
}

impl Endpoint {
    /// Starts to serve until the runtime ends, and returns the endpoint's URL.
    pub(super) async fn start(engine: Arc<Engine>) -> Result<String> {
        let listener = match TcpListener::bind((Ipv4Addr::LOCALHOST, PREFERRED_PORT)).await {
            Ok(listener) => listener,
            Err(_) => TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?,
        };
        // The token is new each time, since a cloned project could bring one that others know.
        let token = format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?);
        platform::replace_private_file(&engine.location().dir().join("token"), token.as_bytes())?;
        let address = listener.local_addr()?;
        let endpoint = Self { engine, address, token_hash: blake3::hash(token.as_bytes()) };
        tokio::spawn(Arc::new(endpoint).accept_connections(listener));
        Ok(format!("http://{address}"))
    }

    async fn accept_connections(self: Arc<Self>, listener: TcpListener) {
        let permits = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        while let Ok(permit) = permits.clone().acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                // The process is most likely out of file handles.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let endpoint = self.clone();
            tokio::spawn(async move {
                let _ = endpoint.serve(stream).await;
                drop(permit);
            });
        }
    }

    /// Answers the one request of a connection.
    async fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let outcome = match timeout(READ_TIMEOUT, self.read_call(&mut stream)).await? {
            Ok(call) => self.record(call).await,
            Err(refusal) => Err(refusal),
        };
        let (status, body) = match outcome {
            Ok(answer) => ("200 OK", answer),
            Err(Refusal::Status(status, reason)) => (status, reason),
            Err(Refusal::Silence) => return Ok(()),
        };
        let content_type =
            if body.starts_with('{') { "application/json" } else { "text/plain; charset=utf-8" };
        let head = format!(
            "HTTP/1.1 {status}\r\nContent-Type: {content_type}\r\nContent-Length: {}\r\nConnection: close",
            body.len()
        );
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).await?;
        stream.shutdown().await?;
        // Closing on a body that is still coming would reset the connection and lose the answer.
        timeout(READ_TIMEOUT, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await??;
        Ok(())
    }

    /// Reads a request, and parses its body as a hook's payload.
    async fn read_call(&self, stream: &mut TcpStream) -> Result<Call, Refusal> {
        let time = self.engine.now();
        let mut bytes = Vec::with_capacity(MAX_HEAD_BYTES);
        let head = loop {
            if bytes.len() >= MAX_HEAD_BYTES || stream.read_buf(&mut bytes).await? == 0 {
                return Err(Refusal::Silence);
            }
            if let Some(head) = self.parse_head(&bytes)? {
                break head;
            }
        };
        if head.awaits_continue {
            stream.write_all(b"HTTP/1.1 100 Continue\r\n\r\n").await?;
        }
        let mut body = bytes.split_off(head.length);
        let received = body.len().min(head.body_length);
        body.resize(head.body_length, 0);
        stream.read_exact(&mut body[received..]).await?;
        head.format
            .parse_payload(&body, self.engine.root(), time)
            .map_err(|error| Refusal::status("400 Bad Request", ErrorReport::of(&error)))
    }

    /// Parses and checks a request's head. Returns `None` if it is not all there yet.
    fn parse_head(&self, bytes: &[u8]) -> Result<Option<RequestHead>, Refusal> {
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(length) =
            request.parse(bytes).map_err(|_| Refusal::Silence)?
        else {
            return Ok(None);
        };
        if !self.is_local(&request) {
            return Err(Refusal::Silence);
        }
        if !self.has_token(&request) {
            let reason = "send the token in .whydid/token as \"Authorization: Bearer TOKEN\"";
            return Err(Refusal::status("401 Unauthorized", reason));
        }
        let agent = request.path.and_then(|path| path.strip_prefix(PATH_PREFIX));
        let Some(format) = agent.and_then(|agent| agent.parse().ok()) else {
            let reason = format!("use {}", Format::name_list(PATH_PREFIX));
            return Err(Refusal::status("404 Not Found", reason));
        };
        if request.method != Some("POST") {
            return Err(Refusal::status("405 Method Not Allowed", "use POST"));
        }
        let Some(body_length) = body_length(&request) else {
            return Err(Refusal::status("411 Length Required", "send a Content-Length"));
        };
        if body_length > MAX_BODY_BYTES {
            let reason = format!("the limit is {} MiB", MAX_BODY_BYTES >> 20);
            return Err(Refusal::status("413 Content Too Large", reason));
        }
        let awaits_continue = header(&request, "expect").is_some();
        Ok(Some(RequestHead { format, length, body_length, awaits_continue }))
    }

    /// Returns whether a request names this endpoint as its host, and no other origin.
    ///
    /// A web page can reach this port too, by its address or by a name that it has pointed here.
    fn is_local(&self, request: &httparse::Request) -> bool {
        header(request, "host").is_some()
            && header_values(request, "host").all(|host| self.is_own_host(host))
            && header_values(request, "origin").all(|origin| {
                origin.strip_prefix("http://").is_some_and(|host| self.is_own_host(host))
            })
    }

    fn is_own_host(&self, host: &str) -> bool {
        let own_hosts = [self.address.to_string(), format!("localhost:{}", self.address.port())];
        own_hosts.iter().any(|own| own.eq_ignore_ascii_case(host))
    }

    fn has_token(&self, request: &httparse::Request) -> bool {
        header(request, "authorization")
            .and_then(|value| value.strip_prefix("Bearer "))
            .is_some_and(|token| blake3::hash(token.trim().as_bytes()) == self.token_hash)
    }

    /// Records a call within a hook's deadline, and returns the answer for the agent.
    async fn record(&self, call: Call) -> Result<String, Refusal> {
        let engine = self.engine.clone();
        let task = tokio::task::spawn_blocking(move || record_call(&engine, &call));
        let Ok(finished) = timeout(hook::DEADLINE, task).await else {
            // The event is spooled, and will be placed by its time.
            return Err(Refusal::Status("202 Accepted", String::new()));
        };
        let Ok(result) = finished else { return Err(Refusal::Silence) };
        result
            .map_err(|error| Refusal::status("500 Internal Server Error", ErrorReport::of(&error)))
    }
}

fn record_call(engine: &Engine, call: &Call) -> Result<String> {
    let request = Spool::of(engine.location()).post(std::slice::from_ref(&call.event))?;
    let watcher = project::watcher_info(engine.location());
    let notice = hook::record_and_take_notice(engine, call, request, watcher.as_ref())?;
    Ok(call.answer.render(notice.as_deref()))
}

/// Returns the length that a request states for its body. A chunked request has none.
fn body_length(request: &httparse::Request) -> Option<usize> {
    if header(request, "transfer-encoding").is_some() {
        return None;
    }
    header(request, "content-length")?.parse().ok()
}

/// Returns the first value of a header.
fn header<'r>(request: &'r httparse::Request, name: &'static str) -> Option<&'r str> {
    header_values(request, name).next()
}

/// Returns every value of a header. One that is not UTF-8 reads as empty.
fn header_values<'r>(
    request: &'r httparse::Request,
    name: &'static str,
) -> impl Iterator<Item = &'r str> {
    request
        .headers
        .iter()
        .filter(move |header| header.name.eq_ignore_ascii_case(name))
        .map(|header| str::from_utf8(header.value).unwrap_or_default())
}
