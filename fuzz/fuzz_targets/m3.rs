//! M3 files, with those beside them.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    keyferry_fuzz::round_trip("m3", data);
    keyferry_fuzz::redo_clips(data);
});
