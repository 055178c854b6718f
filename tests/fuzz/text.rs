#![no_main]

#[allow(dead_code)]
#[path = "../../src/cli/words.rs"]
mod words;

libfuzzer_sys::fuzz_target!(|text: &str| {
    ogrcut::fuzz::text(text);
    let _read = (words::prepare(text.split('\n').map(Into::into)), words::sides(text), words::part(text));
});
