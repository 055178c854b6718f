//! The `outputs` stage: clipped features, with their mends, become rows.

use std::sync::Arc;

use arrow_array::{RecordBatch, UInt32Array};
use arrow_select::take::take;

use super::clipped::{Clipped, is_cut};
use super::mend::Mends;
use crate::error::{Context, Result};
use crate::geom::{Form, Kind, Shape, valid};
use crate::io::column::GeometryColumn;
use crate::io::input::Batch;
use crate::issues::{Issue, IssueKind};
use crate::pipeline::Output;
use crate::pipeline::ordered::Emit;
use crate::pipeline::resident::Resident;
use crate::pipeline::shaping::{RowBuilder, Shaping};

pub struct Assembler {
    pub shaping: Arc<Shaping>,
    pub overlay: Arc<Resident>,
    /// The overlay's columns to carry.
    pub carried: Vec<usize>,
    /// `None` in the modes that do not fit each feature into one overlay feature.
    pub mends: Option<Mends>,
    pub names: Vec<Arc<str>>,
    pub max_bytes: usize,
}

/// Multi types, but a point stays a point, and the members of a collection stay apart if they overlap.
fn form_of(feature: &Shape, pieces: &Shape) -> Form {
    match feature.form {
        Form::Single if feature.kind(0) == Kind::Point => Form::Single,
        Form::Collection => {
            let mut area = pieces.polygons();
            area.form = Form::Multi;
            if matches!(valid::problem(&area), Ok(None)) { Form::Multi } else { Form::Collection }
        }
        _ => Form::Multi,
    }
}

impl Assembler {
    pub fn assemble(&self, Clipped { features, placements }: Clipped, emit: Emit<Output>) -> Result<()> {
        let attributes =
            features.attributes.clone().unwrap_or_else(|| RecordBatch::new_empty(self.shaping.schema.clone()));
        let (batch, name) = (
            Batch { fids: features.fids.clone(), attributes, geometry: GeometryColumn::Bytes(features.wkb.clone()) },
            &self.names[features.file],
        );
        let (mut rows, mut shape, mut overlays) =
            (RowBuilder::new(&self.shaping, &batch, name), Shape::default(), Vec::new());
        let mut finish = |rows: &mut RowBuilder, overlays: &mut Vec<u32>| {
            let numbers = UInt32Array::from(std::mem::take(overlays));
            emit(
                rows.finish(
                    self.carried
                        .iter()
                        .map(|&column| take(self.overlay.attributes.column(column), &numbers, None).or_fail())
                        .collect::<Result<_>>()?,
                )?,
            )
        };
        let mut unplaced = features.fids.len() as u64;
        for own in placements.chunk_by(|a, b| a.row == b.row) {
            let (row, fid, mut cut) = (own[0].row, features.fids.value(own[0].row), false);
            unplaced -= 1;
            features.shape(row, &mut shape)?;
            rows.start(row, &shape);
            for placement in own {
                let mut pieces = placement.pieces()?;
                cut = cut || pieces.as_ref().is_some_and(|pieces| !pieces.is_empty() && is_cut(&shape, pieces));
                if let Some(mends) = &self.mends {
                    pieces = mends
                        .apply(features.first + row as u64, pieces.as_ref().unwrap_or(&shape))
                        .at_feature(name, fid)?
                        .or(pieces);
                }
                let pieces = pieces.as_ref().unwrap_or(&shape);
                if pieces.is_empty() && self.mends.is_some() {
                    let issue =
                        Issue::new(IssueKind::ClipEmpty, name, fid, "nothing but slivers is left of it", Some(&shape));
                    rows.tally.issues.push(Issue { overlay_fid: Some(self.overlay.fid(placement.overlay)), ..issue });
                }
                rows.push(pieces, pieces.parts(), form_of(&shape, pieces));
                overlays.resize(rows.len(), placement.overlay as u32);
                if rows.byte_count() > self.max_bytes {
                    finish(&mut rows, &mut overlays)?;
                }
            }
            rows.end(cut);
        }
        rows.tally.dropped += unplaced;
        finish(&mut rows, &mut overlays)
    }
}
