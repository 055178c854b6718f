//! In a join of a layer to itself, a feature knows itself by its FID. This checks that it can.

use crate::error::{Error, Result};
use crate::flag::{BBOX, WHERE};
use crate::io::input::{Input, Opening};
use crate::layer::{FeatureStream, Identity};
use crate::options::Source;
use crate::runtime::{Report, Run};

/// Fails if one FID stands for two shapes in the two readings of a layer. A view can repeat its key. One with no key numbers only
/// the rows that pass a filter, in the order in which they come.
pub fn refuse_ambiguous_fids(input: &Input, other: &Input, run: &Run) -> Result<()> {
    let in_doubt = [input, other].into_iter().filter(|reading| !reading.has_reliable_fids());
    let openings: Vec<&Opening> = in_doubt.filter_map(|reading| reading.opening.as_ref()).collect();
    let mut columns: Vec<_> = openings.iter().map(|opening| &opening.source.geometry_column).collect();
    columns.dedup();
    for column in columns {
        let mut all = Vec::new();
        for opening in &openings {
            all.extend(identities(opening, column, run)?);
        }
        all.sort_unstable();
        if let Some([first, _]) = all.array_windows().find(|[a, b]| a.fid == b.fid && a != b) {
            return Err(Error::Failed(format!(
                "{input}: several features have the id {}, so none can be told from itself; either its key repeats, or it has none \
                 and its order changes, or {WHERE} or {BBOX} renumbers it. Copy it with ogrcut convert, and join the copy",
                first.fid
            )));
        }
    }
    Ok(())
}

/// Those of the features of one reading, by their shapes in a `geometry_column`. A layer in no set order is copied, with all
/// the columns of that reading, which then gets the FIDs that were checked last.
fn identities(opening: &Opening, geometry_column: &Option<String>, run: &Run) -> Result<Vec<Identity>> {
    let own = opening.source.clone();
    let bbox = own.bbox.filter(|_| own.geometry_column == *geometry_column);
    let mut input =
        opening.again(Source { geometry_column: geometry_column.clone(), bbox, ..own }, &Report::default())?;
    input.keep(&run.tmp_dir)?;
    let batches = FeatureStream::of(&input, None, run)?.scan("ids", run, |features, emit| {
        let mut identities = Vec::new();
        features.each(|feature, _| {
            identities.push(feature.identity());
            Ok(())
        })?;
        emit(identities)
    });
    Ok(batches.collect::<Result<Vec<_>>>()?.concat())
}
