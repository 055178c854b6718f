//! The command examples of the README and the docs.

use crate::support::{Lab, assert_says};

/// Runs the `sh` blocks of each page that start with `ogrcut`, in order and in a folder of their own. A `text` block
/// right after one has lines that it must print.
#[test]
fn the_examples_work() {
    let root = env!("CARGO_MANIFEST_DIR");
    let pages = glob::glob(&format!("{root}/docs/*.md")).unwrap().map(Result::unwrap);
    let (mut examples, mut results) = (0, 0);
    for page in pages.chain([format!("{root}/README.md").into()]) {
        let lab = Lab::new();
        let text = std::fs::read_to_string(&page).unwrap();
        let blocks = text.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap());
        for (block, after) in blocks.filter(|(block, _)| block.starts_with("ogrcut")) {
            let said = lab.shell(block);
            examples += 1;
            if let Some((shown, _)) =
                after.trim_start().strip_prefix("```text\n").and_then(|rest| rest.split_once("```"))
            {
                assert_says(&said, &shown.lines().collect::<Vec<_>>());
                results += 1;
            }
        }
    }
    assert!(examples >= 30 && results >= 5, "only {examples} examples ran, with {results} results");
}
