//! The tables that options name: frame ranges as CSV or MDL, and rename maps.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    keyferry_fuzz::with_table("ranges", data);
    keyferry_fuzz::with_table("rename", data);
});
