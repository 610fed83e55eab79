//! zstd, alone or against an earlier version.

use std::cell::RefCell;

use anyhow::{Result, anyhow, ensure};
use zstd::zstd_safe::{self, CCtx, CParameter, DCtx};

const LEVEL: i32 = 3;

thread_local! {
    // A fresh context costs more than coding a typical source file.
    static COMPRESSOR: RefCell<CCtx<'static>> = RefCell::new(CCtx::create());
    static DECOMPRESSOR: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

fn checked(result: zstd_safe::SafeResult) -> Result<usize> {
    result.map_err(|code| anyhow!("zstd: {}", zstd_safe::get_error_name(code)))
}

pub(super) fn compress(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut packed = Vec::with_capacity(zstd_safe::compress_bound(bytes.len()));
    checked(COMPRESSOR.with_borrow_mut(|context| context.compress(&mut packed, bytes, LEVEL)))?;
    Ok(packed)
}

pub(super) fn compress_against(base: &[u8], bytes: &[u8]) -> Result<Vec<u8>> {
    // `decompress` would take such a base for a trained dictionary instead of plain bytes.
    ensure!(
        !base.starts_with(&zstd_safe::MAGIC_DICTIONARY.to_le_bytes()),
        "the base is a zstd dictionary"
    );
    let span = (base.len() + bytes.len()).max(1 << 10);
    let window = span.next_power_of_two().ilog2();
    let mut packed = Vec::with_capacity(zstd_safe::compress_bound(bytes.len()));
    COMPRESSOR.with_borrow_mut(|context| {
        for parameter in [
            CParameter::CompressionLevel(LEVEL),
            CParameter::WindowLog(window),
            // Clearing tables of the usual size takes longer than finding a small edit.
            CParameter::HashLog((window - 4).min(17)),
            CParameter::ChainLog((window - 4).min(16)),
            // The ordinary match finder forgets most of a large base.
            CParameter::EnableLongDistanceMatching(span > 256 << 10),
        ] {
            checked(context.set_parameter(parameter))?;
        }
        checked(context.compress_with_prefix(&mut packed, bytes, base))
    })?;
    Ok(packed)
}

/// `base` is empty for a content that was compressed alone.
pub(super) fn decompress(base: &[u8], packed: &[u8], size: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(size);
    checked(
        DECOMPRESSOR
            .with_borrow_mut(|context| context.decompress_using_dict(&mut bytes, packed, base)),
    )?;
    Ok(bytes)
}
