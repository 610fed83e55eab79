//! The watcher's hook endpoint, on its own loopback port.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::scripted_agent::outline;
use crate::support::Project;

struct Endpoint {
    project: Project,
    address: String,
}

impl Endpoint {
    fn start() -> Self {
        let project = Project::with(&[]);
        let said = project.ok("daemon start");
        let url = project.json("daemon status")[0]["endpoint"].as_str().unwrap().to_owned();
        assert!(url.starts_with("http://127.0.0.1:") && said.contains(&url), "{said}");
        Self { project, address: url["http://".len()..].to_owned() }
    }

    fn request(&self, path: &str, body: &str) -> String {
        let address = &self.address;
        let token = self.project.read(".whydid/token");
        let length = body.len();
        format!(
            "POST {path} HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {token}\r\n\
             Content-Length: {length}\r\n\r\n{body}"
        )
    }

    fn send(&self, request: &str) -> String {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let mut answer = String::new();
        stream.write_all(request.as_bytes()).unwrap();
        // Being ignored can look like a reset.
        let _ = stream.read_to_string(&mut answer);
        answer
    }
}

const PROMPT: &str = r#"{"event": "prompt", "text": "Over HTTP"}"#;

#[test]
fn a_turn_can_be_reported_over_http_while_an_idle_client_holds_a_connection() {
    let endpoint = Endpoint::start();
    let _idle = TcpStream::connect(&endpoint.address).unwrap();
    let post = |body| {
        assert!(endpoint.send(&endpoint.request("/hook/generic", body)).starts_with("HTTP/1.1 20"))
    };
    post(PROMPT);
    endpoint.project.ok("list");
    endpoint.project.write("a", "x");
    post(r#"{"event": "reply"}"#);
    assert_eq!(outline(&endpoint.project), ["Over HTTP | a?"]);
}

#[test]
fn bad_requests_are_refused_and_foreign_ones_get_no_answer() {
    let endpoint = Endpoint::start();
    let good = endpoint.request("/hook/generic", PROMPT);
    let length = format!("Content-Length: {}", PROMPT.len());
    for (old, new, status) in [
        ("Bearer ", "Bearer x", "401"),
        ("Authorization", "X-Other", "401"),
        ("/hook/generic", "/hook/nobody", "404"),
        ("POST", "GET", "405"),
        (&length, "Transfer-Encoding: chunked", "411"),
        (&length, "Content-Length: 99999999", "413"),
        ("prompt", "prompx", "400"),
    ] {
        let answer = endpoint.send(&good.replace(old, new));
        assert!(answer.starts_with(&format!("HTTP/1.1 {status}")), "{new}: {answer}");
    }
    for (old, new) in [
        ("Host: 127.0.0.1", "Host: example.com"),
        ("Host:", "X-Host:"),
        ("Host:", "Origin: http://example.com\r\nHost:"),
        ("Host:", "Origin: null\r\nHost:"),
        ("HTTP/1.1", "nonsense"),
    ] {
        assert_eq!(endpoint.send(&good.replace(old, new)), "", "{new}");
    }
    assert!(endpoint.project.json("sessions").is_empty());
}

#[test]
fn each_watcher_gets_a_port_and_a_token_of_its_own() {
    let one = Endpoint::start();
    let other = Endpoint::start();
    assert_ne!(one.address, other.address);
    let with_others_token =
        other.request("/hook/generic", PROMPT).replace(&other.address, &one.address);
    assert!(one.send(&with_others_token).starts_with("HTTP/1.1 401"));
    one.project.ok("daemon stop");
    assert_eq!(one.project.json("daemon status")[0]["endpoint"], json!(null));
}
