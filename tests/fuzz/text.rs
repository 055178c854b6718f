#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    ogrcut::fuzz::text(text);
    ogrcut::cli::fuzz::text(text);
});
