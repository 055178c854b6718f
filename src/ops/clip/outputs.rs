//! The `outputs` stage: clipped features, with their mends, go to the sink.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::bare_land::Filling;
use super::clipped::{Clipped, is_cut};
use super::mend::Mends;
use crate::error::{Context, Result};
use crate::geom::clip::overlay;
use crate::geom::{Shape, measure};
use crate::issues::{Issue, IssueKind, IssueLog};
use crate::layer::{Carried, IndexedLayer, Parents, PieceBuffer, Sink, Tallied};
use crate::runtime::ordered::Emit;

pub struct Assembler<S> {
    pub sink: Arc<S>,
    pub log: IssueLog,
    pub overlay: Arc<IndexedLayer>,
    pub carried: Carried,
    /// `None` in the modes that do not fit each feature into one overlay feature.
    pub mends: Option<Mends>,
    /// Whether a feature that is left with nothing gets an issue.
    pub reports_empty: bool,
    pub filling: Filling,
    pub names: Vec<Arc<str>>,
    pub max_bytes: usize,
}

impl<S: Sink> Assembler<S> {
    pub fn assemble(&self, Clipped { features, placements }: Clipped, emit: Emit<Tallied<S::Output>>) -> Result<()> {
        let source_file = &self.names[features.file];
        let parents = Parents { fids: &features.fids, attributes: &features.attributes, source_file };
        let mut buffer = PieceBuffer::new(self.sink.collector(parents), &self.log);
        let mut shape = Shape::default();
        // The overlay feature of each piece in the buffer.
        let mut overlays = Vec::new();
        let mut carried_bytes = 0;
        let mut areas = BTreeMap::new();
        let mut unplaced = features.fids.len() as u64;
        for own in placements.chunk_by(|a, b| a.row == b.row) {
            let row = own[0].row;
            let fid = features.fids.value(row);
            let mut was_cut = false;
            unplaced -= 1;
            features.shape(row, &mut shape)?;
            buffer.start(row, &shape);
            for placement in own {
                let mut pieces = placement.pieces()?;
                was_cut = was_cut || pieces.as_ref().is_some_and(|pieces| !pieces.is_empty() && is_cut(&shape, pieces));
                if let Some(mends) = &self.mends {
                    let mended = mends.apply(features.first + row as u64, pieces.as_ref().unwrap_or(&shape));
                    pieces = mended.at_feature(source_file, fid)?.or(pieces);
                }
                let pieces = pieces.as_ref().unwrap_or(&shape);
                if pieces.is_empty() && self.reports_empty {
                    let reason = "nothing but slivers is left of it";
                    let issue = Issue::new(IssueKind::ClipEmpty, source_file, fid, reason, Some(&shape));
                    buffer.tally.issues.push(Issue { overlay_fid: Some(self.overlay.fid(placement.overlay)), ..issue });
                }
                if self.mends.is_some() {
                    *areas.entry(placement.overlay).or_default() += measure::area(pieces);
                }
                buffer.push(pieces, pieces.parts(), overlay::form_of(&shape, pieces));
                carried_bytes += (buffer.len() - overlays.len()) * self.carried.bytes_of(placement.overlay);
                overlays.resize(buffer.len(), placement.overlay as u32);
                if buffer.byte_count() + carried_bytes > self.max_bytes {
                    carried_bytes = 0;
                    emit(buffer.finish(self.carried.take(std::mem::take(&mut overlays))?)?)?;
                }
            }
            buffer.end(was_cut);
        }
        buffer.tally.dropped += unplaced;
        self.filling.add(areas);
        emit(buffer.finish(self.carried.take(overlays)?)?)
    }
}
