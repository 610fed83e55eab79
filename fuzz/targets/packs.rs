//! Packs with any bytes in them. Parts of the input get a valid frame, to reach past the check.
#![no_main]

use std::sync::LazyLock;

use whydid::model::ContentHash;
use whydid::store::{self, Store, StoreDirs};

static STORE: LazyLock<(Store, tempfile::TempDir)> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let folders = StoreDirs { own: folder.path().join("own"), spare: folder.path().join("spare") };
    (Store::create(&folders).unwrap(), folder)
});

libfuzzer_sys::fuzz_target!(|parts: Vec<(Option<u8>, &[u8])>| {
    let mut pack = Vec::new();
    let mut hashes = Vec::new();
    for (name, rest) in parts {
        let Some(name) = name else {
            pack.extend(rest);
            continue;
        };
        // Few names, so that deltas and lists of pieces often meet theirs.
        let hash = ContentHash([name % 4; 20]);
        let body = [&hash.0, rest].concat();
        pack.extend([b"wd", &blake3::hash(&body).as_bytes()[..4]].concat());
        pack.extend([&(body.len() as u32).to_le_bytes()[..], &body].concat());
        hashes.push(hash);
    }
    let store = &STORE.0;
    std::fs::write(store.dir().join("packs/000000.pack"), pack).unwrap();
    let mut writer = store.write().unwrap();
    store::reindex(&mut writer).unwrap();
    for hash in hashes {
        assert!(
            store::read_blob(writer.snapshot(), hash).is_err(),
            "bytes were returned for a hash that is not theirs"
        );
        let _ = store::is_blob_intact(&writer, hash);
        let _ = store::blob_size(writer.snapshot(), hash);
        let _ = store::stored_size(writer.snapshot(), hash);
    }
});
