//! Cutting a layer of polygons along its own overlaps.

mod keep;

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
use arrow_schema::{DataType, Field};

use crate::error::{Error, Result, explained};
use crate::geom::heights::Heights;
use crate::geom::{Dims, Form, Reach, Rect, Shape, clusters, segment, topology, winding};
use crate::layer::{Feature, Features, Layer, Operation, Outlet};
use crate::runtime::Run;

pub use keep::Winner;

/// A face, and the rows of the features that cover it, ascending.
type Piece = (Shape, Vec<u32>);

/// The columns that [`Flattened`] adds.
pub fn added_fields() -> Vec<Field> {
    ["parent", "piece_id", "count"].map(|name| Field::new(name, DataType::Int64, true)).into()
}

/// Gives each feature of a layer the pieces that it covers; with a winner, only those that it wins.
pub struct Flattened {
    pieces: Vec<Piece>,
    /// The numbers of each feature's pieces.
    of_row: Vec<Vec<usize>>,
}

impl Flattened {
    pub fn new(layer: &Layer, snap: Reach, winner: Option<&Winner>, run: &Run) -> Result<Self> {
        let ranks = winner.map(|winner| winner.ranks(layer)).transpose()?;
        let pieces = pieces_of(layer, snap, run)?;
        let mut of_row = vec![Vec::new(); layer.len()];
        for (number, (_, rows)) in pieces.iter().enumerate() {
            let best = ranks.as_ref().and_then(|ranks| rows.iter().min_by_key(|&&row| ranks[row as usize]));
            for &row in best.map_or(&rows[..], std::slice::from_ref) {
                of_row[row as usize].push(number);
            }
        }
        Ok(Self { pieces, of_row })
    }
}

/// Ordered by the first feature that covers each, and then from west to east. Clusters that do not touch are worked apart.
fn pieces_of(layer: &Layer, snap: Reach, run: &Run) -> Result<Vec<Piece>> {
    let advance = run.stage("flatten", Some(layer.len() as u64));
    let boxes: Vec<Rect> =
        layer.shapes.iter().map(Shape::bounds).map(|bounds| bounds.grown(snap.margin(&bounds))).collect();
    let by_cluster = run.map_all(clusters(&boxes), |rows| {
        let shapes: Vec<&Shape> = rows.iter().map(|&row| &layer.shapes[row]).collect();
        let mut pieces = match shapes[..] {
            [alone] if alone.form != Form::Collection => {
                alone.parts().map(|part| (alone.part(part).flat(), vec![0])).collect()
            }
            _ => topology::partition(&shapes, snap).map_err(|fault| {
                Error::step(explained(format!("cannot flatten: {fault}; try another --snap"), fault))
            })?,
        };
        for label in pieces.iter_mut().flat_map(|(_, labels)| labels) {
            *label = rows[*label as usize] as u32;
        }
        advance(rows.len() as u64);
        Ok(pieces)
    })?;
    let pieces = by_cluster.into_iter().flatten();
    let mut keyed: Vec<_> = pieces.map(|piece| (piece.1[0], piece.0.bounds().min, Box::new(piece))).collect();
    keyed.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| segment::compare(&a.1, &b.1)));
    Ok(keyed.into_iter().map(|(_, _, piece)| *piece).collect())
}

impl Operation for Flattened {
    const STAGE: &'static str = "outputs";
    type Tag = [i64; 3];
    type Scratch = Shape;

    fn scratch(&self, _: &Features) -> Result<Shape> {
        Ok(Shape::default())
    }

    fn apply(&self, feature: &Feature, piece: &mut Shape, out: &mut Outlet<[i64; 3]>) -> Result<bool> {
        let own = &self.of_row[feature.place()];
        let heights = Heights::of(feature.shape);
        let is_counter_clockwise = winding::is_counter_clockwise(feature.shape.outline(0));
        for &number in own {
            let (face, cover) = &self.pieces[number];
            piece.reset(Dims::default());
            piece.append(face);
            piece.orient(is_counter_clockwise);
            heights.iter().for_each(|heights| heights.apply(piece));
            out.push(piece, Form::Single, &[[feature.fid, number as i64, cover.len() as i64]])?;
        }
        if own.is_empty() {
            out.report(feature.id().absorbed(feature.shape));
        }
        Ok(own.len() != feature.shape.parts().len())
    }

    fn columns(&self, tags: &[[i64; 3]]) -> Result<Vec<ArrayRef>> {
        Ok((0..3)
            .map(|at| Arc::new(Int64Array::from_iter_values(tags.iter().map(|tag| tag[at]))) as ArrayRef)
            .collect())
    }
}
