//! The faces into which polygons cut each other.
//!
//! A face lies within each feature that covers it, so only the features near one of those can shape it. A large set is therefore
//! worked on in tiles, each with its neighbours, and a face comes from the tile of its first feature. Tiles agree where edges only
//! cross, since a crossing depends on its two edges alone. If any has to snap or bend an edge, all is done as one.

use std::sync::atomic::{AtomicBool, Ordering};

use super::covers::Covers;
use super::linework::{Label, Linework};
use super::outline::RingCutter;
use super::subdivision::{FaceId, Subdivision};
use crate::{GeometryError, PackedIndex, Rect, Shape, Tolerance, parallel};

/// The least vertices of a tile. Its tables then fit the processor's cache.
const TILE_VERTICES: usize = 1 << 16;

/// Some faces, and the shapes that cover each.
#[derive(Default)]
pub struct Faces {
    /// A flat polygon for each, whose shell runs counter-clockwise.
    pub polygons: Shape,
    /// The labels of all, and where each face's end.
    labels: Vec<Label>,
    ends: Vec<usize>,
}

impl Faces {
    /// The polygons of a shape that meets no other, which has label 0.
    pub fn of_one(shape: &Shape) -> Self {
        let mut polygons = shape.flat();
        polygons.orient(true);
        Self { polygons, labels: vec![0; shape.parts().len()], ends: (1..=shape.parts().len()).collect() }
    }

    /// The labels, ascending, of the shapes that cover a face.
    #[inline]
    pub fn cover(&self, face: usize) -> &[Label] {
        &self.labels[if face == 0 { 0 } else { self.ends[face - 1] }..self.ends[face]]
    }

    /// That of each face.
    pub fn covers(&self) -> impl Iterator<Item = &[Label]> {
        self.polygons.parts().map(|face| self.cover(face))
    }

    /// The new labels must keep the order of the old.
    pub fn relabel(&mut self, new: impl Fn(Label) -> Label) {
        self.labels.iter_mut().for_each(|label| *label = new(*label));
    }
}

/// The faces into which the outlines of `shapes` cut them, once snapped. Each shape's label is its place.
pub fn partition(shapes: &[&Shape], snap: Tolerance) -> Result<Vec<Faces>, GeometryError> {
    in_tiles_of(TILE_VERTICES, shapes, snap)
}

fn in_tiles_of(vertices: usize, shapes: &[&Shape], snap: Tolerance) -> Result<Vec<Faces>, GeometryError> {
    let widened = |bounds: Rect| bounds.grown(2.0 * snap.margin(&bounds));
    let boxes = parallel::map_each(shapes, 1024, |shape| widened(shape.bounds()));
    let index = PackedIndex::new(&boxes);
    let must_be_one = AtomicBool::new(false);
    let of_tile = |Tile { own, all }: &Tile| {
        let subdivision = (!must_be_one.load(Ordering::Relaxed)).then(|| subdivide(shapes, all, snap).ok()).flatten();
        let subdivision = subdivision.filter(|subdivision| subdivision.has_only_crossings);
        must_be_one.fetch_or(subdivision.is_none(), Ordering::Relaxed);
        subdivision.map(|subdivision| faces_of(&subdivision, |first| own.binary_search(&first).is_ok()))
    };
    let tiles = tiles(vertices, shapes, &boxes, &index);
    match tiles.and_then(|tiles| parallel::map_each(&tiles, 1, of_tile).into_iter().collect::<Option<Vec<_>>>()) {
        Some(faces) => Ok(faces.into_iter().flatten().collect()),
        None => Ok(faces_of(&subdivide(shapes, &index.order, snap)?, |_| true)),
    }
}

/// The places of some shapes that lie together, ascending; and of those with their neighbours, in spatial order.
struct Tile {
    own: Vec<Label>,
    all: Vec<Label>,
}

/// The smallest of about that many `vertices` or more whose neighbours add no more than half to the work.
fn tiles(vertices: usize, shapes: &[&Shape], boxes: &[Rect], index: &PackedIndex) -> Option<Vec<Tile>> {
    let vertices_of = |places: &[Label]| places.iter().map(|&place| shapes[place as usize].xy.len()).sum::<usize>();
    let (count, total) = (index.order.len(), vertices_of(&index.order));
    let tile = |own: &[Label]| {
        let own_boxes: Vec<Rect> = own.iter().map(|&place| boxes[place as usize]).collect();
        let (bounds, own_index) =
            (own_boxes.iter().fold(Rect::EMPTY, |all, own| all.union(own)), PackedIndex::new(&own_boxes));
        let mut tile = Tile { own: own.to_vec(), all: Vec::new() };
        tile.own.sort_unstable();
        index.each(&bounds, |place| tile.all.extend(own_index.meets(&boxes[place]).then_some(place as Label)));
        tile
    };
    let of_size = |size: usize| {
        let mut work = 0;
        let tiles = index.order.chunks(size).map(tile).map(|tile| {
            work += vertices_of(&tile.all);
            (2 * work <= 3 * total).then_some(tile)
        });
        tiles.collect()
    };
    // In the index's order, each run of a power of two is compact.
    let least = (vertices * count / total.max(1)).next_power_of_two();
    std::iter::successors(Some(least), |size| Some(2 * size)).take_while(|size| 2 * size < count).find_map(of_size)
}

/// Added in spatial order, the edges of a face lie together in memory.
fn subdivide(shapes: &[&Shape], order: &[Label], snap: Tolerance) -> Result<Subdivision, GeometryError> {
    let mut linework = Linework::with_capacity(order.iter().map(|&label| shapes[label as usize].xy.len()).sum());
    for &label in order {
        linework.add_polygons(shapes[label as usize], label);
    }
    Subdivision::new(linework, snap)
}

/// Those whose first shape `is_wanted`.
fn faces_of(subdivision: &Subdivision, is_wanted: impl Fn(Label) -> bool) -> Vec<Faces> {
    let covers = Covers::of(subdivision);
    let is_wanted = |&face: &FaceId| covers.of_face(face).first().is_some_and(|&first| is_wanted(first));
    let wanted: Vec<FaceId> = subdivision.bounded_faces().filter(is_wanted).collect();
    parallel::map_chunks(&wanted, 1024, |some| {
        let (mut faces, mut cutter) = (Faces::default(), RingCutter::default());
        faces.polygons.xy.reserve_exact(some.iter().map(|&face| subdivision.edge_count_of(face) + 1).sum());
        for &face in some {
            cutter.add_face(subdivision, face, &mut faces.polygons);
            faces.labels.extend_from_slice(covers.of_face(face));
            faces.ends.push(faces.labels.len());
        }
        faces
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::segment;
    use crate::testing::{polygon, star};

    type Edge = [[u64; 2]; 2];

    /// Each face's cover and edges, wherever its rings start.
    fn canonical(all: &[Faces]) -> Vec<(Vec<Label>, Vec<Edge>)> {
        let edges_of = |face: &Shape| {
            let edges = face.paths().flat_map(|ring| face.path(ring).array_windows());
            let mut edges: Vec<_> = edges.map(|edge| edge.map(segment::bits)).collect();
            edges.sort_unstable();
            edges
        };
        let mut faces = Vec::new();
        for some in all {
            faces.extend(
                some.polygons.parts().map(|face| (some.cover(face).to_vec(), edges_of(&some.polygons.part(face)))),
            );
        }
        faces.sort_unstable();
        faces
    }

    #[test]
    fn tiles_give_the_very_faces_of_the_whole() {
        let mut tiled = 0;
        for seed in 0..60 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let mut shapes: Vec<Shape> = Vec::new();
            for _ in 0..600 {
                let (centre, corners) = ([0; 2].map(|_| 4e6 + 60.0 * rng.f64()), rng.usize(4..9));
                shapes.push(polygon(&star(rng, centre, 2.0, 0.4, corners)));
            }
            // Some sets have copies, and some a corner that is an ulp from another or on an edge to within rounding.
            for _ in 0..[0, 1, 20][seed as usize % 3] {
                let model = shapes[rng.usize(..600)].clone();
                let [a, b] = [model.xy[0], model.xy[1]];
                let tip = [a.map(f64::next_up), segment::along(a, b, rng.f64())][rng.usize(..2)];
                let wedge = polygon(&[tip, [tip[0] + 3.0, tip[1] + 0.3], [tip[0] + 2.0, tip[1] + 2.7]]);
                shapes.push(if rng.bool() { model } else { wedge });
            }
            let shapes: Vec<&Shape> = shapes.iter().collect();
            let [in_tiles, whole] = [200, 1 << 20].map(|size| in_tiles_of(size, &shapes, Tolerance::NONE).unwrap());
            tiled += usize::from(in_tiles.len() > whole.len());
            assert!(canonical(&in_tiles) == canonical(&whole), "seed {seed}");
        }
        assert!((20..50).contains(&tiled), "{tiled}");
    }
}
