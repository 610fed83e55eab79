//! The one HTTP client, for the model APIs and the licence server.

use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};

/// Holds a base URL. It displays as its host alone, since the rest may hold a password or a token.
#[derive(Clone)]
pub struct Server(Uri);

impl Server {
    /// Parses an `http` or `https` URL that has no query. No error quotes it.
    pub fn parse(url: &str) -> Result<Self> {
        let parsed: Option<Uri> = url.trim().parse().ok();
        let uri = parsed
            .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")))
            .context("not a URL: it must start with https:// or http://")?;
        ensure!(uri.query().is_none(), "a base URL takes no query (the part from `?` on)");
        Ok(Self(uri))
    }

    /// Returns the URL of a path, which starts with a slash, on this server.
    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.0.to_string().trim_end_matches('/'))
    }

    /// Returns whether a request is safe from those on the network in between.
    pub fn is_encrypted_or_local(&self) -> bool {
        self.0.scheme_str() == Some("https") || self.is_local()
    }

    fn is_local(&self) -> bool {
        let host = self.0.host().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    }

    /// Returns an HTTP client for this server. It reports an error status as a response.
    pub fn client(&self, timeout: Duration) -> ureq::Agent {
        let mut config = ureq::Agent::config_builder()
            .timeout_global(Some(timeout))
            .http_status_as_error(false)
            // A redirect would carry the key to wherever it points.
            .max_redirects(0)
            .user_agent("whydid")
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
        // What is meant for a local model must not leave the machine through a proxy.
        if self.is_local() {
            config = config.proxy(None);
        }
        config.build().new_agent()
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.host().unwrap_or_default())?;
        if let Some(port) = self.0.port() {
            write!(f, ":{port}")?;
        }
        Ok(())
    }
}
