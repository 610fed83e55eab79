//! `POST /hook/AGENT` on 127.0.0.1: `whydid hook`, for a tool that can send HTTP but not run a program.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::hook;
use crate::agents::hook::{Call, Format};
use crate::engine::project::{Engine, Location, Spool};
use crate::model::Time;
use crate::platform;

const PREFERRED_PORT: u16 = 4927;

const HEAD_LIMIT: usize = 16 << 10;

const BODY_LIMIT: usize = 8 << 20;

const CONNECTIONS: usize = 64;

/// For a client to send its request.
const READ_TIME: Duration = Duration::from_secs(5);

fn token_file(location: &Location) -> PathBuf {
    location.dir().join("token")
}

pub struct Endpoint {
    engine: Arc<Engine>,
    address: SocketAddr,
    /// Hashes compare in constant time.
    token: blake3::Hash,
}

/// Why a request is not served.
enum Refusal {
    /// It is not ours to answer, or the client has gone.
    Silence,
    Status(&'static str, String),
}

impl From<io::Error> for Refusal {
    fn from(_: io::Error) -> Self {
        Self::Silence
    }
}

fn refuse<T>(status: &'static str, reason: impl ToString) -> Result<T, Refusal> {
    Err(Refusal::Status(status, reason.to_string() + "\n"))
}

/// What a request's head announces.
struct Head {
    format: Format,
    length: usize,
    body_length: usize,
    awaits_continue: bool,
}

impl Endpoint {
    /// Serves until the runtime ends, and returns its URL.
    pub async fn start(engine: Arc<Engine>) -> Result<String> {
        let listener = match TcpListener::bind((Ipv4Addr::LOCALHOST, PREFERRED_PORT)).await {
            Ok(listener) => listener,
            Err(_) => TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?,
        };
        // New each time, since a cloned project could bring a token that others know.
        let token = format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?);
        platform::replace_private_file(&token_file(engine.location()), token.as_bytes())?;
        let address = listener.local_addr()?;
        tokio::spawn(
            Arc::new(Self { engine, address, token: blake3::hash(token.as_bytes()) })
                .accept(listener),
        );
        Ok(format!("http://{address}"))
    }

    async fn accept(self: Arc<Self>, listener: TcpListener) {
        let slots = Arc::new(Semaphore::new(CONNECTIONS));
        while let Ok(slot) = slots.clone().acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                // Out of file handles, most likely.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let endpoint = self.clone();
            tokio::spawn(async move { drop((endpoint.serve(stream).await, slot)) });
        }
    }

    async fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let outcome = match timeout(READ_TIME, self.read(&mut stream)).await? {
            Ok(call) => self.record(call).await,
            Err(refusal) => Err(refusal),
        };
        let (status, body) = match outcome {
            Ok(answer) => ("200 OK", answer),
            Err(Refusal::Status(status, reason)) => (status, reason),
            Err(Refusal::Silence) => return Ok(()),
        };
        let kind =
            if body.starts_with('{') { "application/json" } else { "text/plain; charset=utf-8" };
        let head = format!(
            "HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {}\r\nConnection: close",
            body.len()
        );
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).await?;
        stream.shutdown().await?;
        // Closing on a body that is still coming would reset the connection and lose the answer.
        timeout(READ_TIME, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await?.map(drop)
    }

    async fn read(&self, stream: &mut TcpStream) -> Result<Call, Refusal> {
        let (time, mut bytes) = (Time::now(), Vec::with_capacity(HEAD_LIMIT));
        let head = loop {
            if bytes.len() >= HEAD_LIMIT || stream.read_buf(&mut bytes).await? == 0 {
                return Err(Refusal::Silence);
            }
            if let Some(head) = self.check_head(&bytes)? {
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
            .read(&body, self.engine.root(), time)
            .or_else(|error| refuse("400 Bad Request", format!("{error:#}")))
    }

    /// `None` if the head is not all there yet.
    fn check_head(&self, bytes: &[u8]) -> Result<Option<Head>, Refusal> {
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(length) =
            request.parse(bytes).map_err(|_| Refusal::Silence)?
        else {
            return Ok(None);
        };
        let all = |name: &'static str| {
            let named =
                request.headers.iter().filter(move |header| header.name.eq_ignore_ascii_case(name));
            named.map(|header| str::from_utf8(header.value).unwrap_or_default())
        };
        let header = |name| all(name).next();
        // A web page can reach this port too, by its address or by a name that it has pointed here.
        let hosts = [self.address.to_string(), format!("localhost:{}", self.address.port())];
        let is_local = |host: &str| hosts.iter().any(|own| own.eq_ignore_ascii_case(host));
        let is_local_origin = |origin: &str| origin.strip_prefix("http://").is_some_and(is_local);
        if header("host").is_none()
            || !all("host").all(is_local)
            || !all("origin").all(is_local_origin)
        {
            return Err(Refusal::Silence);
        }
        let token = header("authorization").and_then(|value| value.strip_prefix("Bearer "));
        if token.is_none_or(|token| blake3::hash(token.trim().as_bytes()) != self.token) {
            return refuse(
                "401 Unauthorized",
                "send the token in .whydid/token as \"Authorization: Bearer TOKEN\"",
            );
        }
        let Some(format) = request.path.and_then(|path| path.strip_prefix("/hook/")?.parse().ok())
        else {
            return refuse(
                "404 Not Found",
                "use /hook/claude, /hook/codex, /hook/cursor or /hook/generic",
            );
        };
        if request.method != Some("POST") {
            return refuse("405 Method Not Allowed", "use POST");
        }
        let stated = header("content-length").filter(|_| header("transfer-encoding").is_none());
        match stated.and_then(|length| length.parse().ok()) {
            None => refuse("411 Length Required", "send a Content-Length"),
            Some(body_length) if body_length > BODY_LIMIT => {
                refuse("413 Content Too Large", format!("the limit is {} MiB", BODY_LIMIT >> 20))
            }
            Some(body_length) => Ok(Some(Head {
                format,
                length,
                body_length,
                awaits_continue: header("expect").is_some(),
            })),
        }
    }

    async fn record(&self, call: Call) -> Result<String, Refusal> {
        let engine = self.engine.clone();
        let record = move || {
            let request = Spool::of(engine.location()).post(std::slice::from_ref(&call.event))?;
            anyhow::Ok(call.answer.render(hook::settle(&engine, &call, request)?.as_deref()))
        };
        match timeout(hook::DEADLINE, tokio::task::spawn_blocking(record)).await {
            Ok(Ok(Ok(answer))) => Ok(answer),
            Ok(Ok(Err(error))) => refuse("500 Internal Server Error", format!("{error:#}")),
            Ok(Err(_)) => Err(Refusal::Silence),
            // It is spooled, and will be placed by its time.
            Err(_) => Err(Refusal::Status("202 Accepted", String::new())),
        }
    }
}
