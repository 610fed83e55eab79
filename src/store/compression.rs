//! Compressing with zstd, alone or against an earlier version.

use std::cell::RefCell;

use anyhow::{Result, anyhow, ensure};
use zstd::zstd_safe::{self, CCtx, CParameter, DCtx};

const LEVEL: i32 = 3;

thread_local! {
    // A fresh context costs more than coding a typical source file.
    static COMPRESSOR: RefCell<CCtx<'static>> = RefCell::new(CCtx::create());
    static DECOMPRESSOR: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

/// Turns an error code of zstd into an error.
fn checked(result: zstd_safe::SafeResult) -> Result<usize> {
    result.map_err(|code| anyhow!("zstd: {}", zstd_safe::get_error_name(code)))
}

/// Compresses `bytes` by themselves.
pub(super) fn compress(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut compressed = Vec::with_capacity(zstd_safe::compress_bound(bytes.len()));
    checked(COMPRESSOR.with_borrow_mut(|context| context.compress(&mut compressed, bytes, LEVEL)))?;
    Ok(compressed)
}

/// Compresses `bytes` as a delta on `base`.
pub(super) fn compress_against(base: &[u8], bytes: &[u8]) -> Result<Vec<u8>> {
    // `decompress` would take such a base for a trained dictionary instead of plain bytes.
    ensure!(
        !base.starts_with(&zstd_safe::MAGIC_DICTIONARY.to_le_bytes()),
        "the base is a zstd dictionary"
    );
    let total_bytes = (base.len() + bytes.len()).max(1 << 10);
    let window_log = total_bytes.next_power_of_two().ilog2();
    let mut compressed = Vec::with_capacity(zstd_safe::compress_bound(bytes.len()));
    COMPRESSOR.with_borrow_mut(|context| {
        for parameter in [
            CParameter::CompressionLevel(LEVEL),
            CParameter::WindowLog(window_log),
            // Clearing tables of the usual size takes longer than finding a small edit.
            CParameter::HashLog((window_log - 4).min(17)),
            CParameter::ChainLog((window_log - 4).min(16)),
            // The ordinary match finder forgets most of a large base.
            CParameter::EnableLongDistanceMatching(total_bytes > 256 << 10),
        ] {
            checked(context.set_parameter(parameter))?;
        }
        checked(context.compress_with_prefix(&mut compressed, bytes, base))
    })?;
    Ok(compressed)
}

/// Returns the `size` bytes that were compressed against `base`, which is empty if they were compressed
/// by themselves.
pub(super) fn decompress(base: &[u8], compressed: &[u8], size: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(size);
    checked(
        DECOMPRESSOR
            .with_borrow_mut(|context| context.decompress_using_dict(&mut bytes, compressed, base)),
    )?;
    Ok(bytes)
}
