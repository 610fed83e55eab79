//! What a transcript shows of its session's route.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use bstr::ByteSlice;

use super::record::Record;
use crate::agents::claude::identity::{NAME, account_digest};
use crate::model::{RouteEvidence, RouteReport};

/// How many bytes at the end of a transcript are searched. Claude Code writes its route and its
/// owner again as the file grows, so that the end holds them.
const TAIL: u64 = 256 << 10;

/// Adds what one record shows to the report of the session that it names.
pub fn add_to_reports(record: &Record, reports: &mut Vec<RouteReport>) {
    let Some(session) = &record.session_id else { return };
    let Some(evidence) = evidence_in(record) else { return };
    match reports.iter_mut().find(|report| report.session == *session) {
        Some(report) => report.evidence.merge(evidence),
        None => {
            reports.push(RouteReport { agent: NAME.to_owned(), session: session.clone(), evidence })
        }
    }
}

/// Reads the evidence at the end of a transcript, which the watcher may not be following.
pub fn read_latest(transcript: &Path) -> io::Result<RouteEvidence> {
    // Opening a pipe would hang.
    if !transcript.is_file() {
        return Err(io::ErrorKind::NotFound.into());
    }
    let mut file = File::open(transcript)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL)))?;
    let mut tail = Vec::new();
    file.take(TAIL).read_to_end(&mut tail)?;
    let mut all = RouteEvidence::default();
    for record in tail.lines().flat_map(serde_json::from_slice::<Record>) {
        if let Some(evidence) = evidence_in(&record) {
            all.merge(evidence);
        }
    }
    Ok(all)
}

/// Returns what one record shows of the route, if anything.
fn evidence_in(record: &Record) -> Option<RouteEvidence> {
    let mut evidence = RouteEvidence::default();
    match record.kind.as_str() {
        "api-request-route" => {
            evidence.services.insert(record.provider.as_str()?.to_owned());
            evidence.credentials.insert(record.credential.as_str()?.to_owned());
        }
        "session-owner" => {
            let account = record.account_uuid.as_str()?;
            let organization = record.organization_uuid.as_str().unwrap_or_default();
            evidence.accounts.insert(account_digest(account, organization));
        }
        "api-request" => {
            let betas = record.params["betas"].as_array()?;
            let mut names = betas.iter().filter_map(|beta| beta.as_str());
            evidence.asked_with_login.insert(names.any(|name| name.starts_with("oauth-")));
        }
        "assistant" => {
            // Claude Code makes up some answers itself, such as the report of a failure.
            let model = record.message.model.as_str().filter(|model| *model != "<synthetic>")?;
            let is_from_anthropic = model.starts_with("claude-")
                && is_anthropic_id(record.message.id.as_deref(), "msg_")
                && is_anthropic_id(record.request_id.as_str(), "req_");
            evidence.answered_by_anthropic.insert(is_from_anthropic);
        }
        _ => return None,
    }
    Some(evidence)
}

/// Returns whether an id is one of Anthropic's own, which read `msg_01…`. A cloud's have its name
/// in between, as in `msg_bdrk_01…`.
fn is_anthropic_id(id: Option<&str>, prefix: &str) -> bool {
    id.and_then(|id| id.strip_prefix(prefix)).is_some_and(|rest| rest.starts_with("01"))
}
