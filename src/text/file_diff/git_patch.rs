//! Writes one file's diff byte for byte as `git apply` reads it.

use std::io::Write;

use anyhow::{Result, anyhow};
use flate2::Compression;
use flate2::write::ZlibEncoder;

use super::versions::FileDiff;
use crate::model::{Entry, FileKind, ProjectPath};
use crate::text::diff::Hunk;

/// Writes a diff as a patch with git's headers. It writes nothing if git would see no difference.
pub fn write_git_patch(out: &mut impl Write, diff: &FileDiff) -> Result<()> {
    let is_link = |entry: Entry| entry.kind == FileKind::Symlink;
    let changes_type = match (diff.before, diff.after) {
        (Some(before), Some(after)) => is_link(before) != is_link(after),
        _ => false,
    };
    if !changes_type {
        return write_file(out, diff);
    }
    // To git, a file that becomes a link is one file deleted and another created.
    let old = diff.old_bytes().to_vec();
    let new = diff.new_bytes().to_vec();
    write_file(out, &FileDiff::new(diff.path.clone(), diff.before, None, old, Vec::new()))?;
    write_file(out, &FileDiff::new(diff.path.clone(), None, diff.after, Vec::new(), new))
}

/// Writes the hunks of a unified diff, with each line's bytes as they are in the file.
pub fn write_unified_hunks(out: &mut impl Write, hunks: &[Hunk]) -> Result<()> {
    for hunk in hunks {
        writeln!(out, "{}", hunk.header())?;
        for line in &hunk.lines {
            out.write_all(&[line.kind.sign() as u8])?;
            out.write_all(line.text)?;
            if !line.text.ends_with(b"\n") {
                writeln!(out, "\n\\ No newline at end of file")?;
            }
        }
    }
    Ok(())
}

/// Returns the nearest of the three modes that git knows.
fn git_mode(entry: Entry) -> &'static str {
    match entry.kind {
        FileKind::Symlink => "120000",
        FileKind::File { mode } if mode & 0o100 != 0 => "100755",
        FileKind::File { .. } => "100644",
    }
}

fn write_file(out: &mut impl Write, diff: &FileDiff) -> Result<()> {
    let old_mode = diff.before.map(git_mode);
    let new_mode = diff.after.map(git_mode);
    let has_same_content = diff.old_bytes() == diff.new_bytes();
    if old_mode == new_mode && has_same_content {
        return Ok(());
    }
    let old_name = quoted_path("a/", &diff.path);
    let new_name = quoted_path("b/", &diff.path);
    writeln!(out, "diff --git {old_name} {new_name}")?;
    match (old_mode, new_mode) {
        (None, Some(mode)) => writeln!(out, "new file mode {mode}")?,
        (Some(mode), None) => writeln!(out, "deleted file mode {mode}")?,
        (Some(old), Some(new)) if old != new => writeln!(out, "old mode {old}\nnew mode {new}")?,
        _ => {}
    }
    if has_same_content {
        return Ok(());
    }
    let old_id = blob_id(diff.before, diff.old_bytes())?;
    let new_id = blob_id(diff.after, diff.new_bytes())?;
    match old_mode {
        Some(mode) if old_mode == new_mode => writeln!(out, "index {old_id}..{new_id} {mode}")?,
        _ => writeln!(out, "index {old_id}..{new_id}")?,
    }
    if diff.is_binary() {
        writeln!(out, "GIT binary patch")?;
        write_binary_literal(out, diff.new_bytes())?;
        return write_binary_literal(out, diff.old_bytes());
    }
    writeln!(out, "--- {}", if diff.before.is_some() { &old_name } else { "/dev/null" })?;
    writeln!(out, "+++ {}", if diff.after.is_some() { &new_name } else { "/dev/null" })?;
    write_unified_hunks(out, &diff.hunks())
}

/// Spells a path for a patch's header: quoted, with octal escapes, if it has any unusual byte.
fn quoted_path(prefix: &str, path: &ProjectPath) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_graphic() && !b"\"\\".contains(byte);
    let mut name = prefix.to_owned();
    for byte in path.as_bytes() {
        if is_plain(byte) || *byte == b' ' {
            name.push(char::from(*byte));
        } else {
            name += &format!("\\{byte:03o}");
        }
    }
    if path.as_bytes().iter().all(is_plain) { name } else { format!("\"{name}\"") }
}

/// Returns git's id for one version, which is all zeros for a missing file. git checks the ids before
/// it applies a binary patch, and uses them for `--3way`.
fn blob_id(entry: Option<Entry>, bytes: &[u8]) -> Result<String> {
    if entry.is_none() {
        return Ok("0".repeat(40));
    }
    let mut hasher = sha1dc::Hasher::new();
    hasher.update(format!("blob {}\0", bytes.len()).as_bytes());
    hasher.update(bytes);
    let id = hasher
        .finalize()
        .map_err(|_| anyhow!("git cannot name a file that is part of a SHA-1 collision"))?;
    Ok(id.to_string())
}

/// Writes a whole binary content: deflated, then in git's base 85, with a letter for its length at
/// the start of each line.
fn write_binary_literal(out: &mut impl Write, bytes: &[u8]) -> Result<()> {
    const DIGITS: &[u8; 85] =
        b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
    let mut deflater = ZlibEncoder::new(Vec::new(), Compression::fast());
    deflater.write_all(bytes)?;
    writeln!(out, "literal {}", bytes.len())?;
    for line in deflater.finish()?.chunks(52) {
        let mut text = vec![DIGITS[9 + line.len()]];
        for group in line.chunks(4) {
            let mut padded = [0; 4];
            padded[..group.len()].copy_from_slice(group);
            let value = u32::from_be_bytes(padded);
            text.extend((0..5).rev().map(|place| DIGITS[(value / 85u32.pow(place) % 85) as usize]));
        }
        text.push(b'\n');
        out.write_all(&text)?;
    }
    Ok(writeln!(out)?)
}
