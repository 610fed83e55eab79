//! An HTTP server on loopback that stands in for a remote service, and keeps what it was sent.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Received {
    pub path: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
    pub at: Instant,
}

impl Received {
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

pub enum Reply {
    Http {
        status: u16,
        headers: Vec<(&'static str, String)>,
        body: String,
    },
    /// Says nothing until the client gives up.
    Hang,
}

impl Reply {
    pub fn text(status: u16, body: impl ToString) -> Self {
        Self::Http { status, headers: Vec::new(), body: body.to_string() }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::text(status, body).with("Content-Type", "application/json")
    }

    /// A stream of server-sent events, each named for its `type`.
    #[cfg(unix)]
    pub fn events(events: &[Value]) -> Self {
        let line = |event: &Value| {
            format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())
        };
        Self::text(200, events.iter().map(line).collect::<String>())
            .with("Content-Type", "text/event-stream")
    }

    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        if let Self::Http { headers, .. } = &mut self {
            headers.push((name, value.to_owned()));
        }
        self
    }
}

pub struct Loopback {
    pub url: String,
    log: Arc<Mutex<Vec<Received>>>,
}

impl Loopback {
    /// `answer` also gets the number of requests before this one.
    pub fn start(answer: impl Fn(&Received, usize) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { url, log: Arc::default() };
        let log = server.log.clone();
        let answer = Arc::new(answer);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let log = log.clone();
                let answer = answer.clone();
                std::thread::spawn(move || {
                    let request = read(&mut stream)?;
                    let mut log = log.lock().unwrap();
                    let earlier = log.len();
                    log.push(request.clone());
                    drop(log);
                    write(stream, answer(&request, earlier)).ok()
                });
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Received> {
        self.log.lock().unwrap().clone()
    }
}

fn read(stream: &mut TcpStream) -> Option<Received> {
    let mut bytes = Vec::new();
    let mut chunk = [0; 16384];
    loop {
        let count = stream.read(&mut chunk).ok().filter(|&count| count > 0)?;
        bytes.extend(&chunk[..count]);
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut head = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(start) = head.parse(&bytes).ok()? else { continue };
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let request = Received {
            path: head.path?.to_owned(),
            headers: head.headers.iter().map(|h| (h.name.to_owned(), text(h.value))).collect(),
            body: text(&bytes[start..]),
            at: Instant::now(),
        };
        if bytes.len() - start >= request.header("content-length").unwrap_or("0").parse().ok()? {
            return Some(request);
        }
    }
}

fn write(mut stream: TcpStream, reply: Reply) -> std::io::Result<()> {
    let Reply::Http { status, headers, body } = reply else {
        return stream.read_to_end(&mut Vec::new()).map(drop);
    };
    let headers: String =
        headers.iter().map(|(name, text)| format!("{name}: {text}\r\n")).collect();
    let length = body.len();
    let head = format!("HTTP/1.1 {status} \r\nConnection: close\r\nContent-Length: {length}\r\n");
    stream.write_all(format!("{head}{headers}\r\n{body}").as_bytes())
}
