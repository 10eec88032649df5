//! The committed header is the one that cbindgen makes.

use std::path::Path;
use std::{env, fs};

#[test]
fn the_committed_header_is_current() {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let builder = cbindgen::Builder::new()
        .with_config(cbindgen::Config::from_file(here.join("cbindgen.toml")).unwrap())
        .with_src(here.join("src/lib.rs"))
        .with_src(here.join("../keyferry-plugin/src/abi.rs"));
    let mut generated = Vec::new();
    builder.generate().unwrap().write(&mut generated);

    let path = here.join("../../include/keyferry.h");
    if env::var_os("UPDATE_HEADER").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    let committed = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    assert!(
        committed.as_bytes() == generated,
        "run UPDATE_HEADER=1 cargo test --workspace --test header"
    );
}
