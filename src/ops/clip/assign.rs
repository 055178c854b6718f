//! The `assign` stage: what is settled of each feature at once, and the jobs that are left for the shards.
//!
//! A feature that no overlay edge meets is settled here, and so are lines and points, which need no GEOS.

use std::sync::Arc;

use super::WorkFolder;
use super::folder::PLACEMENTS;
use super::placements::{self, Outcome, Placement};
use super::planner::{self, Planner};
use super::shards::{Jobs, Sharder};
use crate::error::Result;
use crate::io::table::spool::SpoolWriter;
use crate::issues::IssueLog;
use crate::layer::{FeatureStream, polygons_of};
use crate::runtime::Run;
use ogrcut_kernel::clip::subject::Subject;
use ogrcut_kernel::{Kind, Rect, wkb};

/// Writes the placements of `features`, which lie within `extent`, and returns their jobs.
pub fn distribute<'a>(
    planner: &Arc<Planner>,
    features: FeatureStream,
    extent: Rect,
    folder: &'a WorkFolder,
    log: &IssueLog,
    run: &Run,
) -> Result<Sharder<'a>> {
    let shared = planner.clone();
    let decided = features.tallied("assign", log, run, move |features| {
        let codes = shared.chooser.codes_of(features)?;
        let (mut placements, mut jobs) = (Vec::new(), Jobs::default());
        let tally = features.each(|feature, tally| {
            let subject = Subject::new(feature.shape, feature.bounds);
            let targets = shared.targets(&codes, feature, &subject, &mut tally.issues)?;
            let mut sharded = Vec::new();
            for cut in shared.cuts(feature.shape, &targets) {
                let outcome = if cut.blades.is_empty() {
                    Outcome::Whole
                } else if feature.shape.has(Kind::Polygon) {
                    sharded.extend(cut.blades.iter().map(|met| met.number));
                    Outcome::Sharded
                } else {
                    Outcome::Clipped(wkb::to_bytes(&planner::cut(shared.mode, &subject, &polygons_of(cut.blades))?))
                };
                placements.push(Placement { row: feature.row, overlay: cut.number, outcome });
            }
            let filed = sharded.first().copied().filter(|_| shared.mode.is_whole_overlay());
            jobs.add(feature, &sharded, filed, |number| shared.chooser.overlay.seen_from(&extent, number))
        })?;
        Ok(((placements::to_batch(&placements)?, jobs), tally))
    });
    let mut placements = SpoolWriter::create(&folder.file(PLACEMENTS))?;
    let mut sharder = Sharder::new(folder, extent)?;
    for batch in decided {
        let (batch, jobs) = batch?;
        placements.write(&batch)?;
        sharder.add(jobs)?;
    }
    placements.finish()?;
    planner.warn_of_the_vote(&run.report);
    Ok(sharder)
}
