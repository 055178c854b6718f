//! The command line's entry point for the fuzz targets in `tests/fuzz`. It exists only in a fuzzing build.

use super::words;

/// The text as a command line with a word on each line, as a box and as a part.
pub fn text(text: &str) {
    let _read = (words::prepare(text.split('\n').map(Into::into)), words::sides(text), words::part(text));
}
