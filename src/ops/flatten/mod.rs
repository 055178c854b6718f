//! Cutting a layer of polygons along its own overlaps.

mod keep;

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
use arrow_schema::{DataType, Field};
use rayon::slice::ParallelSliceMut;

use crate::error::{Error, Result, explained};
use crate::flag::SNAP;
use crate::layer::{Feature, Features, Layer, Operation, Outlet, Patch, Piece};
use crate::runtime::{Run, parallel};
use ogrcut_kernel::heights::Heights;
use ogrcut_kernel::topology::{self, Faces};
use ogrcut_kernel::{Dims, Form, Rect, Shape, Tolerance, clusters, segment, winding};

pub use keep::Winner;

/// Stands for the features outside a patch.
const REST: u32 = u32::MAX;

/// The columns that [`Flattened`] adds.
pub fn added_fields() -> Vec<Field> {
    ["parent", "piece_id", "count"].map(|name| Field::new(name, DataType::Int64, true)).into()
}

/// A face of one of several sets.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct FaceId {
    set: u32,
    face: u32,
}

/// A face, and its number among all the pieces of the layer.
#[derive(Clone, Copy, Default)]
struct NumberedFace {
    face: FaceId,
    piece_id: usize,
}

/// Gives each feature of a layer the pieces that it covers; with a winner, only those that it wins.
pub struct Flattened {
    /// Those of the features that may overlap others, labelled by row; and whether each row is of those.
    sets: Vec<Faces>,
    may_overlap: Vec<bool>,
    /// What those rows get, row by row; and where each row's start.
    given: Vec<NumberedFace>,
    starts: Vec<usize>,
    /// For each row, how many pieces come before those that it is the first to cover. Any other feature's are its parts.
    earlier: Vec<usize>,
}

impl Flattened {
    pub fn new(layer: &Layer, snap: Tolerance, winner: Option<&Winner>, run: &Run) -> Result<Self> {
        let ranks = winner.map(|winner| winner.ranks(layer)).transpose()?;
        let advance = run.stage("flatten", Some(layer.len() as u64));
        let patches = layer.on_its_defects(&[snap], run, |patch| {
            Ok(faces_of(patch, snap, run)?.map(|sets| (patch.rows.clone(), sets)))
        })?;
        advance(layer.len() as u64);
        let (mut sets, mut may_overlap) = (Vec::new(), vec![false; layer.len()]);
        let mut firsts: Vec<usize> = layer.geometries.sizes.iter().map(|size| size.parts as usize).collect();
        for (rows, mut more) in patches {
            rows.into_iter().for_each(|row| (may_overlap[row], firsts[row]) = (true, 0));
            sets.append(&mut more);
        }
        let faces = run.in_pool(|| Ok(in_order(&sets)))?;
        // Counting needs no order, and so goes straight through memory.
        let mut counts = vec![0; layer.len() + 1];
        for cover in sets.iter().flat_map(Faces::covers).filter(|cover| cover[0] != REST) {
            firsts[cover[0] as usize] += 1;
            takers(cover, ranks.as_deref()).iter().for_each(|&row| counts[row as usize] += 1);
        }
        let (earlier, starts) = (sums_before(firsts), sums_before(counts));
        let (mut given, mut next) = (vec![NumberedFace::default(); starts[layer.len()]], starts.clone());
        for of_first in faces.chunk_by(|a, b| a.0 == b.0) {
            for (&(_, face), piece_id) in of_first.iter().zip(earlier[of_first[0].0 as usize]..) {
                let cover = sets[face.set as usize].cover(face.face as usize);
                for &row in takers(cover, ranks.as_deref()) {
                    given[next[row as usize]] = NumberedFace { face, piece_id };
                    next[row as usize] += 1;
                }
            }
        }
        Ok(Self { sets, may_overlap, given, starts, earlier })
    }

    /// What a row gets of a feature that overlaps no other: its parts, from west to east.
    fn parts_of(&self, feature: &Feature) -> ([Faces; 1], Vec<NumberedFace>) {
        let (shape, first) = (feature.shape, self.earlier[feature.place()]);
        let mut parts: Vec<_> = shape.parts().map(|part| (shape.part_bounds(part).min, part as u32)).collect();
        parts.sort_by(|a, b| segment::compare(&a.0, &b.0));
        let numbered = |((_, face), piece_id)| NumberedFace { face: FaceId { set: 0, face }, piece_id };
        ([Faces::of_one(shape)], parts.into_iter().zip(first..).map(numbered).collect())
    }
}

/// The rows of a `cover` that get its face: all, or the first by their `ranks`.
fn takers<'a>(cover: &'a [u32], ranks: Option<&[usize]>) -> &'a [u32] {
    let best = ranks.and_then(|ranks| cover.iter().min_by_key(|&&row| ranks[row as usize]));
    best.map_or(cover, std::slice::from_ref)
}

/// For each of some `counts`, the sum of those before it.
fn sums_before(counts: Vec<usize>) -> Vec<usize> {
    counts.into_iter().scan(0, |sum, count| Some(std::mem::replace(sum, *sum + count))).collect()
}

/// The faces of the patches' own rows, each after the first that covers it: by that, and then from west to east.
fn in_order(sets: &[Faces]) -> Vec<(u32, FaceId)> {
    let keys_of = |set: usize| {
        let faces = &sets[set];
        let id = move |face: usize| FaceId { set: set as u32, face: face as u32 };
        faces.polygons.parts().map(move |face| (faces.cover(face)[0], faces.polygons.part_bounds(face).min, id(face)))
    };
    let own_keys = |some: Range<usize>| some.flat_map(keys_of).filter(|key| key.0 != REST).collect::<Vec<_>>();
    let mut keys = parallel::map_ranges(sets.len(), 16, own_keys).concat();
    keys.par_sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| segment::compare(&a.1, &b.1).then(a.2.cmp(&b.2))));
    keys.into_iter().map(|(first, _, face)| (first, face)).collect()
}

/// `None` if the rest of the layer is cut. Clusters that do not touch are worked apart.
fn faces_of(patch: &Patch, snap: Tolerance, run: &Run) -> Result<Option<Vec<Faces>>> {
    let widened = |bounds: Rect| bounds.grown(snap.margin(&bounds));
    let boxes = run.in_pool(|| Ok(parallel::map_each(&patch.shapes, 1024, |shape| widened(shape.bounds()))))?;
    let by_cluster = run.map_all(clusters(&boxes), |places| {
        let shapes: Vec<&Shape> = places.iter().map(|&place| &patch.shapes[place]).collect();
        let mut sets = match shapes[..] {
            [alone] if alone.form != Form::Collection => vec![Faces::of_one(alone)],
            _ => topology::partition(&shapes, snap).map_err(|fault| {
                Error::step(explained(format!("cannot flatten: {fault}; try another {SNAP}"), fault))
            })?,
        };
        let row_of = |label: u32| patch.rows.get(places[label as usize]).map_or(REST, |&row| row as u32);
        sets.iter_mut().for_each(|faces| faces.relabel(row_of));
        Ok(sets)
    })?;
    let sets: Vec<Faces> = by_cluster.into_iter().flatten().collect();
    Ok(patch.shapes.get(patch.rows.len()).is_none_or(|rest| is_left_whole(rest, &sets)).then_some(sets))
}

/// Whether the `rest` of the layer has faces of its own, with no more vertices than it had.
fn is_left_whole(rest: &Shape, sets: &[Faces]) -> bool {
    let faces = sets.iter().flat_map(|faces| faces.polygons.parts().map(move |face| (faces, face)));
    let vertices = faces.filter(|(faces, face)| faces.cover(*face).ends_with(&[REST])).map(|(faces, face)| {
        let rings = faces.polygons.paths_of(face).map(|ring| faces.polygons.path(ring).len());
        (faces.cover(face) == [REST]).then(|| rings.sum::<usize>())
    });
    vertices.sum::<Option<usize>>() == Some(rest.xy.len())
}

impl Operation for Flattened {
    const STAGE: &'static str = "outputs";
    type Tag = [i64; 3];
    type Scratch = Shape;

    fn scratch(&self, _: &Features) -> Result<Shape> {
        Ok(Shape::default())
    }

    fn apply(&self, feature: &Feature, pieces: &mut Shape, out: &mut Outlet<[i64; 3]>) -> Result<bool> {
        let row = feature.place();
        let alone = (!self.may_overlap[row]).then(|| self.parts_of(feature));
        let (sets, given) = match &alone {
            Some((sets, given)) => (&sets[..], &given[..]),
            None => (&self.sets[..], &self.given[self.starts[row]..self.starts[row + 1]]),
        };
        pieces.reset(Dims::default());
        for NumberedFace { face: FaceId { set, face }, .. } in given {
            pieces.append_part(&sets[*set as usize].polygons, *face as usize);
        }
        if !winding::is_counter_clockwise(feature.shape.outline(0)) {
            pieces.reverse();
        }
        Heights::restore(feature.shape, pieces);
        for (part, &NumberedFace { face: FaceId { set, face }, piece_id }) in given.iter().enumerate() {
            let count = sets[set as usize].cover(face as usize).len();
            let piece = Piece { shape: pieces, parts: part..part + 1, form: Form::Single, share: None };
            out.push_row(piece, &[[feature.fid, piece_id as i64, count as i64]])?;
        }
        if given.is_empty() {
            out.report(feature.id().absorbed(feature.shape));
        }
        Ok(given.len() != feature.shape.parts().len())
    }

    fn columns(&self, tags: &[[i64; 3]]) -> Result<Vec<ArrayRef>> {
        Ok((0..3)
            .map(|at| Arc::new(Int64Array::from_iter_values(tags.iter().map(|tag| tag[at]))) as ArrayRef)
            .collect())
    }
}
