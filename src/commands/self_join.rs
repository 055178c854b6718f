//! In a join of a layer to itself, a feature knows itself by its FID. This checks that it can.

use crate::error::{Error, Result};
use crate::flag::{BBOX, WHERE};
use crate::io::input::Input;
use crate::layer::{FeatureStream, Identity};
use crate::runtime::Run;

/// Fails if one FID stands for two shapes in the `readings` of a layer. A view can repeat its key, and one with no key numbers
/// only the rows that pass a filter.
pub fn refuse_ambiguous_fids(readings: &[&Input], run: &Run) -> Result<()> {
    let mut all: Vec<Identity> = Vec::new();
    for input in readings.iter().filter(|input| !input.has_reliable_fids()) {
        let batches = FeatureStream::of(input, None, run)?.scan("ids", run, |features, emit| {
            let mut identities = Vec::new();
            features.each(|feature, _| {
                identities.push(feature.identity());
                Ok(())
            })?;
            emit(identities)
        });
        for identities in batches {
            all.extend(identities?);
        }
    }
    all.sort_unstable();
    let Some([first, _]) = all.array_windows().find(|[a, b]| a.fid == b.fid && a != b) else { return Ok(()) };
    Err(Error::Failed(format!(
        "{}: several features have the id {}, so none can be told from itself; either its key repeats, or it has none and {WHERE} \
         or {BBOX} renumbers it. Copy it with ogrcut convert, and join the copy",
        readings[0], first.fid
    )))
}
