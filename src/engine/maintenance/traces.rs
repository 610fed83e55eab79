//! Cleans the places besides the tables in which removed text can linger: the database's free pages,
//! the spool and the logs.

use std::fs;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result};

use crate::engine::project::{self, Engine, Spool};
use crate::engine::record;
use crate::model::Time;
use crate::platform;
use crate::store::{self, Standing};

/// Replaces the database's file with a fresh copy, which holds nothing of the rows that were removed.
/// It returns false if the disk had no room for that.
pub(super) fn rewrite_database(engine: &Engine) -> Result<bool> {
    let had_backup = engine.location().store_dirs.standing() == Standing::Linked;
    let result = store::renew_database(&engine.store);
    if had_backup {
        project::update_backup(engine);
    }
    result
}

/// Takes in every event that waits in the spool, including those of hooks that were killed while
/// they wrote them.
pub(super) fn empty_spool(engine: &Engine) -> Result<()> {
    Spool::of(engine.location()).post_drafts();
    record::catch_up(engine)
}

/// Edits each of whydid's logs, in which a service's error may quote a prompt.
pub(super) fn edit_logs(engine: &Engine, edit: impl Fn(&mut String)) -> Result<()> {
    let Ok(entries) = fs::read_dir(engine.location().logs_dir()) else { return Ok(()) };
    for entry in entries {
        let path = entry?.path();
        if path.is_file() {
            edit_log(&path, &edit).with_context(|| format!("cannot rewrite {}", path.display()))?;
        }
    }
    Ok(())
}

/// Edits one log in place, since a watcher may have it open.
fn edit_log(path: &Path, edit: impl Fn(&mut String)) -> io::Result<()> {
    let mut file = platform::private_file().read(true).write(true).open(path)?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let mut log = String::from_utf8_lossy(&bytes).into_owned();
    edit(&mut log);
    if log.as_bytes() != bytes {
        file.set_len(0)?;
        file.rewind()?;
        file.write_all(log.as_bytes())?;
    }
    Ok(())
}

/// Drops a log's lines up to the first that is dated `time` or later.
pub(super) fn drop_lines_before(log: &mut String, time: Time) {
    let mut dropped_length = 0;
    for line in log.split_inclusive('\n') {
        let date = line.split(' ').next().and_then(Time::parse);
        if date.is_some_and(|date| date >= time) {
            break;
        }
        dropped_length += line.len();
    }
    log.drain(..dropped_length);
}
