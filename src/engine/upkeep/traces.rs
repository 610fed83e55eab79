//! The places besides the tables in which removed words can linger: the database's free pages, the
//! spool and the logs.

use std::fs;
use std::io::{Read, Seek, Write};

use anyhow::{Context, Result, ensure};

use crate::engine::{Engine, Spool, Standing};
use crate::model::Time;
use crate::platform;

impl Engine {
    pub(super) fn ensure_no_outdated_copy(&self) -> Result<()> {
        ensure!(
            self.location.folders.standing() != Standing::Copied,
            "the outdated copy in .whydid would keep what is removed\nhint: run `whydid recover` first"
        );
        Ok(())
    }

    /// Rids the database's file of the rows that were removed. False if there was no room to.
    pub(super) fn renew_database(&self) -> Result<bool> {
        let had_spare = self.location.folders.standing() == Standing::Linked;
        let renewed = self.store.renew_database();
        if had_spare {
            self.keep_spare();
        }
        renewed
    }

    /// Takes in every event that waits, also those of hooks that were killed while they wrote them.
    pub(super) fn empty_spool(&self) -> Result<()> {
        Spool::of(&self.location).post_drafts();
        self.catch_up()
    }

    /// Edits each log in place, since a watcher has it open. A service's error may quote a prompt.
    pub(super) fn edit_logs(&self, edit: impl Fn(&mut String)) -> Result<()> {
        let Ok(logs) = fs::read_dir(self.location.logs_folder()) else { return Ok(()) };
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
}

/// Drops a log's lines up to the first that is dated `time` or later.
pub(super) fn drop_lines_before(log: &mut String, time: Time) {
    let is_older = |line: &&str| {
        let dated = line.split(' ').next().and_then(Time::parse);
        dated.is_none_or(|dated| dated < time)
    };
    let length: usize = log.split_inclusive('\n').take_while(is_older).map(str::len).sum();
    log.drain(..length);
}
