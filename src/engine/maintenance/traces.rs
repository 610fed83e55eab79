//! The places besides the tables in which removed words can linger: the database's free pages, the
//! spool and the logs.

use std::fs;
use std::io::{Read, Seek, Write};

use anyhow::{Context, Result, ensure};

use crate::engine::project::{self, Engine, Spool};
use crate::engine::record;
use crate::model::Time;
use crate::platform;
use crate::store::{self, Standing};

pub fn ensure_no_outdated_copy(engine: &Engine) -> Result<()> {
    ensure!(
        engine.location().folders.standing() != Standing::Copied,
        "the outdated copy in .whydid would keep what is removed\nhint: run `whydid recover` first"
    );
    Ok(())
}

/// Rids the database's file of the rows that were removed. False if there was no room to.
pub fn renew_database(engine: &Engine) -> Result<bool> {
    let had_spare = engine.location().folders.standing() == Standing::Linked;
    let renewed = store::renew_database(&engine.store);
    if had_spare {
        project::update_backup(engine);
    }
    renewed
}

/// Takes in every event that waits, also those of hooks that were killed while they wrote them.
pub fn empty_spool(engine: &Engine) -> Result<()> {
    Spool::of(engine.location()).post_drafts();
    record::catch_up(engine)
}

/// Edits each log in place, since a watcher has it open. A service's error may quote a prompt.
pub fn edit_logs(engine: &Engine, edit: impl Fn(&mut String)) -> Result<()> {
    let Ok(logs) = fs::read_dir(engine.location().logs_folder()) else { return Ok(()) };
    for entry in logs {
        let path = entry?.path();
        let rewrite = || {
            let mut file = platform::private_file().read(true).write(true).open(&path)?;
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            let mut log = String::from_utf8_lossy(&bytes).into_owned();
            edit(&mut log);
            if log.as_bytes() != bytes {
                file.set_len(0)?;
                file.rewind()?;
                file.write_all(log.as_bytes())?;
            }
            std::io::Result::Ok(())
        };
        if path.is_file() {
            rewrite().with_context(|| format!("cannot rewrite {}", path.display()))?;
        }
    }
    Ok(())
}

/// Drops a log's lines up to the first that is dated `time` or later.
pub fn drop_lines_before(log: &mut String, time: Time) {
    let is_older = |line: &&str| {
        let dated = line.split(' ').next().and_then(Time::parse);
        dated.is_none_or(|dated| dated < time)
    };
    let length: usize = log.split_inclusive('\n').take_while(is_older).map(str::len).sum();
    log.drain(..length);
}
