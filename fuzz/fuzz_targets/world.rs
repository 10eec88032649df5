//! An RVGL track's world, its instances and its texture pages.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| keyferry_fuzz::round_trip_with("rvgl", &["world"], data));
