//! Cutting a layer of polygons along its own overlaps.

mod keep;

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
use arrow_schema::{DataType, Field};
use foldhash::HashMap;

use crate::error::{Error, Result, explained};
use crate::flag::SNAP;
use crate::layer::{Feature, Features, Layer, Operation, Outlet, Patch};
use crate::runtime::{Run, parallel};
use ogrcut_kernel::heights::Heights;
use ogrcut_kernel::{Dims, Form, Rect, Shape, Tolerance, clusters, segment, topology, winding};

pub use keep::Winner;

/// A face, and the rows of the features that cover it, ascending.
type Piece = (Shape, Vec<u32>);

/// Stands for the features outside a patch.
const REST: u32 = u32::MAX;

/// The columns that [`Flattened`] adds.
pub fn added_fields() -> Vec<Field> {
    ["parent", "piece_id", "count"].map(|name| Field::new(name, DataType::Int64, true)).into()
}

/// Gives each feature of a layer the pieces that it covers; with a winner, only those that it wins.
pub struct Flattened {
    /// Those of the features that may overlap others; and the number of each among those of its first feature.
    pieces: Vec<Piece>,
    numbers: Vec<usize>,
    /// The places there of each such feature's own.
    of_row: HashMap<usize, Vec<usize>>,
    /// For each row, how many pieces come before those that it is the first to cover. Any other feature's are its parts.
    earlier: Vec<usize>,
}

impl Flattened {
    pub fn new(layer: &Layer, snap: Tolerance, winner: Option<&Winner>, run: &Run) -> Result<Self> {
        let ranks = winner.map(|winner| winner.ranks(layer)).transpose()?;
        let advance = run.stage("flatten", Some(layer.len() as u64));
        let patches = layer.on_its_defects(&[snap], run, |patch| {
            Ok(pieces_of(patch, snap, run)?.map(|pieces| (patch.rows.clone(), pieces)))
        })?;
        let (rows, pieces): (Vec<_>, Vec<_>) = patches.into_iter().unzip();
        let (rows, pieces) = (rows.concat(), joined(pieces));
        advance(layer.len() as u64);
        let mut counts: Vec<usize> = layer.geometries.sizes.iter().map(|size| size.parts as usize).collect();
        rows.iter().for_each(|&row| counts[row] = 0);
        let mut of_row: HashMap<usize, Vec<usize>> = rows.into_iter().map(|row| (row, Vec::new())).collect();
        let mut numbers = Vec::with_capacity(pieces.len());
        for (place, (_, rows)) in pieces.iter().enumerate() {
            let best = ranks.as_ref().and_then(|ranks| rows.iter().min_by_key(|&&row| ranks[row as usize]));
            for &row in best.map_or(&rows[..], std::slice::from_ref) {
                of_row.entry(row as usize).or_default().push(place);
            }
            let count = &mut counts[rows[0] as usize];
            numbers.push(*count);
            *count += 1;
        }
        let earlier = counts.into_iter().scan(0, |sum, count| Some(std::mem::replace(sum, *sum + count))).collect();
        Ok(Self { pieces, numbers, of_row, earlier })
    }
}

fn parts_as_pieces(shape: &Shape) -> Vec<Piece> {
    shape.parts().map(|part| (shape.part(part).flat(), vec![0])).collect()
}

/// By the first feature that covers each, and then from west to east.
fn in_order(mut pieces: Vec<Piece>) -> Vec<Piece> {
    let keys = parallel::map_each(&pieces, 4096, |(face, cover)| (cover[0], face.bounds().min));
    let mut keyed: Vec<_> = keys.into_iter().zip(0..).collect();
    keyed.sort_by(|(a, _), (b, _)| a.0.cmp(&b.0).then_with(|| segment::compare(&a.1, &b.1)));
    keyed.into_iter().map(|(_, place): (_, usize)| std::mem::take(&mut pieces[place])).collect()
}

/// `None` if the rest of the layer is cut. Clusters that do not touch are worked apart.
fn pieces_of(patch: &Patch, snap: Tolerance, run: &Run) -> Result<Option<Vec<Piece>>> {
    let boxes: Vec<Rect> =
        patch.shapes.iter().map(Shape::bounds).map(|bounds| bounds.grown(snap.margin(&bounds))).collect();
    let by_cluster = run.map_all(clusters(&boxes), |places| {
        let shapes: Vec<&Shape> = places.iter().map(|&place| &patch.shapes[place]).collect();
        let mut pieces = match shapes[..] {
            [alone] if alone.form != Form::Collection => parts_as_pieces(alone),
            _ => topology::partition(&shapes, snap).map_err(|fault| {
                Error::step(explained(format!("cannot flatten: {fault}; try another {SNAP}"), fault))
            })?,
        };
        for label in pieces.iter_mut().flat_map(|(_, labels)| labels) {
            *label = patch.rows.get(places[*label as usize]).map_or(REST, |&row| row as u32);
        }
        Ok(pieces)
    })?;
    let of_rest = by_cluster.iter().flatten().filter(|piece| piece.1.ends_with(&[REST]));
    let rest_vertices = of_rest.map(|piece| (piece.1 == [REST]).then_some(piece.0.xy.len())).sum::<Option<usize>>();
    let is_rest_whole = rest_vertices == Some(patch.shapes.get(patch.rows.len()).map_or(0, |rest| rest.xy.len()));
    let mut pieces = joined(by_cluster);
    pieces.retain(|piece| piece.1 != [REST]);
    is_rest_whole.then(|| run.in_pool(|| Ok(in_order(pieces)))).transpose()
}

/// With no copy of the first, which is often all.
fn joined(lists: Vec<Vec<Piece>>) -> Vec<Piece> {
    let append = |mut all: Vec<Piece>, mut more| {
        all.append(&mut more);
        all
    };
    lists.into_iter().reduce(append).unwrap_or_default()
}

impl Operation for Flattened {
    const STAGE: &'static str = "outputs";
    type Tag = [i64; 3];
    type Scratch = Shape;

    fn scratch(&self, _: &Features) -> Result<Shape> {
        Ok(Shape::default())
    }

    fn apply(&self, feature: &Feature, piece: &mut Shape, out: &mut Outlet<[i64; 3]>) -> Result<bool> {
        let heights = Heights::of(feature.shape);
        let is_counter_clockwise = winding::is_counter_clockwise(feature.shape.outline(0));
        let mut give = |face: &Shape, number: usize, count: usize| {
            piece.reset(Dims::default());
            piece.append(face);
            piece.orient(is_counter_clockwise);
            heights.iter().for_each(|heights| heights.apply(piece));
            out.push(piece, Form::Single, &[[feature.fid, number as i64, count as i64]])
        };
        let Some(own) = self.of_row.get(&feature.place()) else {
            let mut parts = in_order(parts_as_pieces(feature.shape)).into_iter().zip(self.earlier[feature.place()]..);
            return parts.try_for_each(|((face, _), number)| give(&face, number, 1)).map(|()| false);
        };
        for &place in own {
            let (face, cover) = &self.pieces[place];
            give(face, self.earlier[cover[0] as usize] + self.numbers[place], cover.len())?;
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
