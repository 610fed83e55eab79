//! One file's diff, byte for byte as `git apply` reads it.

use std::io::Write;

use anyhow::{Result, anyhow};
use flate2::Compression;
use flate2::write::ZlibEncoder;

use super::diff::Versions;
use crate::model::{Entry, FileKind, ProjectPath};
use crate::text::{self, LineKind};

pub fn write(out: &mut impl Write, versions: &Versions) -> Result<()> {
    let Versions { path, before, after, old, new } = versions;
    let (old_side, new_side) =
        (before.map(|entry| (mode(entry), &old[..])), after.map(|entry| (mode(entry), &new[..])));
    let is_link = |entry: &Entry| entry.kind == FileKind::Symlink;
    // To git, a file that becomes a link is one deleted and another created.
    if before.zip(*after).is_some_and(|(before, after)| is_link(&before) != is_link(&after)) {
        write_file(out, path, old_side, None)?;
        return write_file(out, path, None, new_side);
    }
    write_file(out, path, old_side, new_side)
}

/// git knows only these three.
fn mode(entry: Entry) -> &'static str {
    match entry.kind {
        FileKind::Symlink => "120000",
        FileKind::File { mode } if mode & 0o100 != 0 => "100755",
        FileKind::File { .. } => "100644",
    }
}

/// A mode and a content.
type Side<'a> = Option<(&'a str, &'a [u8])>;

fn write_file(out: &mut impl Write, path: &ProjectPath, before: Side, after: Side) -> Result<()> {
    if before == after {
        return Ok(());
    }
    let (a, b) = (quoted("a/", path), quoted("b/", path));
    writeln!(out, "diff --git {a} {b}")?;
    match (before, after) {
        (None, Some((mode, _))) => writeln!(out, "new file mode {mode}")?,
        (Some((mode, _)), None) => writeln!(out, "deleted file mode {mode}")?,
        (Some((old, _)), Some((new, _))) if old != new => {
            writeln!(out, "old mode {old}\nnew mode {new}")?
        }
        _ => {}
    }
    let [old, new] = [before, after].map(|side| side.unwrap_or_default().1);
    if old == new {
        return Ok(());
    }
    let same_mode = before
        .zip(after)
        .filter(|(old, new)| old.0 == new.0)
        .map(|((mode, _), _)| format!(" {mode}"));
    writeln!(
        out,
        "index {}..{}{}",
        blob_id(before)?,
        blob_id(after)?,
        same_mode.unwrap_or_default()
    )?;
    if text::is_binary(old) || text::is_binary(new) {
        writeln!(out, "GIT binary patch")?;
        return [new, old].into_iter().try_for_each(|bytes| write_literal(out, bytes));
    }
    writeln!(out, "--- {}", before.map_or("/dev/null", |_| &a))?;
    writeln!(out, "+++ {}", after.map_or("/dev/null", |_| &b))?;
    write_hunks(out, old, new)
}

/// Writes the hunks of a unified diff, with each line's bytes as they are in the file.
pub fn write_hunks(out: &mut impl Write, old: &[u8], new: &[u8]) -> Result<()> {
    for hunk in text::diff(old, new, text::CONTEXT) {
        writeln!(out, "{}", hunk.header())?;
        for line in &hunk.lines {
            out.write_all(match line.kind {
                LineKind::Context => b" ",
                LineKind::Removed => b"-",
                LineKind::Added => b"+",
            })?;
            out.write_all(line.text)?;
            if !line.text.ends_with(b"\n") {
                writeln!(out, "\n\\ No newline at end of file")?;
            }
        }
    }
    Ok(())
}

fn quoted(prefix: &str, path: &ProjectPath) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_graphic() && !b"\"\\".contains(byte);
    let spelt = |byte: &u8| match is_plain(byte) || *byte == b' ' {
        true => char::from(*byte).to_string(),
        false => format!("\\{byte:03o}"),
    };
    let quote = if path.as_bytes().iter().all(is_plain) { "" } else { "\"" };
    format!("{quote}{prefix}{}{quote}", path.as_bytes().iter().map(spelt).collect::<String>())
}

/// git checks these before it applies a binary patch, and uses them for `--3way`.
fn blob_id(side: Side) -> Result<String> {
    let Some((_, bytes)) = side else { return Ok("0".repeat(40)) };
    let mut hasher = sha1dc::Hasher::new();
    hasher.update(format!("blob {}\0", bytes.len()).as_bytes());
    hasher.update(bytes);
    Ok(hasher
        .finalize()
        .map_err(|_| anyhow!("git cannot name a file that is part of a SHA-1 collision"))?
        .to_string())
}

/// Deflated, then in git's base 85, each line after a letter for its length.
fn write_literal(out: &mut impl Write, bytes: &[u8]) -> Result<()> {
    const DIGITS: &[u8; 85] =
        b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
    let mut deflater = ZlibEncoder::new(Vec::new(), Compression::fast());
    deflater.write_all(bytes)?;
    writeln!(out, "literal {}", bytes.len())?;
    for line in deflater.finish()?.chunks(52) {
        let mut text = vec![DIGITS[9 + line.len()]];
        for group in line.chunks(4) {
            let value =
                u32::from_be_bytes(std::array::from_fn(|at| group.get(at).copied().unwrap_or(0)));
            text.extend((0..5).rev().map(|place| DIGITS[(value / 85u32.pow(place) % 85) as usize]));
        }
        text.push(b'\n');
        out.write_all(&text)?;
    }
    Ok(writeln!(out)?)
}
