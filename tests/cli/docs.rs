//! The command examples of the README and the docs.

use crate::support::Lab;

/// Runs the `sh` blocks of each page that start with `ogrcut`, in order and in a folder of their own.
#[test]
fn the_examples_work() {
    let root = env!("CARGO_MANIFEST_DIR");
    let mut count = 0;
    for page in glob::glob(&format!("{root}/docs/*.md"))
        .unwrap()
        .map(Result::unwrap)
        .chain([format!("{root}/README.md").into()])
    {
        let lab = Lab::new();
        let text = std::fs::read_to_string(&page).unwrap();
        for block in text
            .split("```sh\n")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap())
            .filter(|block| block.starts_with("ogrcut"))
        {
            lab.shell(block);
            count += 1;
        }
    }
    assert!(count >= 12, "only {count} examples ran");
}
