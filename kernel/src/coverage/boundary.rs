//! The outer boundary of a set of polygons: the edges that no other runs along with land on its other side. Edges
//! cancel by hash, and only if they are the same bit for bit. What is left closes into rings around the union.

use super::cancelling::cancel;
use super::has_land_on_left;
use crate::parallel;
use crate::{Kind, Shape, Xy};

/// The vertices in one unit of parallel work.
const CHUNK_VERTICES: usize = 1 << 16;

/// Consecutive edges of one path.
pub struct Run<'a> {
    /// The places of its shape, and of its path in that.
    pub owner: usize,
    pub path_number: usize,
    pub path: &'a [Xy],
    pub has_land_on_left: bool,
}

/// Unmatched edges as lines with the land on their left. Together they close.
#[derive(Clone, Default)]
pub struct Boundary {
    pub lines: Shape,
    /// The feature of each line.
    pub owners: Vec<usize>,
}

impl Boundary {
    /// Of valid polygons. `owner` gives the feature at each place.
    pub fn of(shapes: &[&Shape], owner: impl Fn(usize) -> usize) -> Self {
        Self::of_runs(unmatched(shapes, Kind::Polygon), |run| owner(run.owner))
    }

    /// What is left of several once they have met.
    pub fn joined(mut boundaries: Vec<Self>) -> Self {
        if boundaries.len() <= 1 {
            return boundaries.pop().unwrap_or_default();
        }
        let lines: Vec<&Shape> = boundaries.iter().map(|boundary| &boundary.lines).collect();
        Self::of_runs(unmatched(&lines, Kind::Line), |run| boundaries[run.owner].owners[run.path_number])
    }

    /// The edges of `ours` that `theirs` lacks, and the other way round with the land on the other side. They go counter-clockwise
    /// around what only `ours` covers, and clockwise around what only `theirs` does.
    pub fn between<'a>(ours: &'a Shape, theirs: &'a Shape) -> Self {
        let turned = |run: Run<'a>| Run { has_land_on_left: !run.has_land_on_left, ..run };
        let rings = paths_of(ours, 0, Kind::Polygon).chain(paths_of(theirs, 1, Kind::Polygon).map(turned));
        Self::of_runs(cancel(&rings.collect::<Vec<_>>()), |run| run.owner)
    }

    /// With the land on the other side.
    pub fn reversed(mut self) -> Self {
        self.lines.reverse();
        self
    }

    fn of_runs(runs: Vec<Run>, owner: impl Fn(&Run) -> usize) -> Self {
        let mut boundary = Self::default();
        for run in runs {
            boundary.lines.push_path(run.path);
            boundary.lines.end_part(Kind::Line);
            if !run.has_land_on_left {
                boundary.lines.reverse_path(boundary.owners.len());
            }
            boundary.owners.push(owner(&run));
        }
        boundary
    }
}

/// The paths of one kind in the shape of an `owner`. The land of a line is on its left.
fn paths_of(shape: &Shape, owner: usize, kind: Kind) -> impl Iterator<Item = Run<'_>> {
    let run = move |part, path_number| Run {
        owner,
        path_number,
        path: shape.path(path_number),
        has_land_on_left: kind == Kind::Line || has_land_on_left(shape, part, path_number),
    };
    shape.parts_of(kind).flat_map(move |part| shape.paths_of(part).map(move |path| run(part, path)))
}

/// The unmatched edges of the polygons, or of the lines, of some shapes; in their order.
pub fn unmatched<'a>(shapes: &[&'a Shape], kind: Kind) -> Vec<Run<'a>> {
    let (mut chunks, mut vertices) = (Vec::<std::ops::Range<usize>>::new(), 0);
    for (owner, shape) in shapes.iter().enumerate() {
        match chunks.last_mut() {
            Some(chunk) if vertices < CHUNK_VERTICES => chunk.end += 1,
            _ => {
                chunks.push(owner..owner + 1);
                vertices = 0;
            }
        }
        vertices += shape.xy.len();
    }
    // Neighbours are mostly near each other in a layer too, so few edges are left to be matched across chunks.
    let mut left = parallel::map_each(&chunks, 1, |owners| {
        cancel(&owners.clone().flat_map(|owner| paths_of(shapes[owner], owner, kind)).collect::<Vec<_>>())
    });
    if left.len() > 1 {
        cancel(&left.into_iter().flatten().collect::<Vec<_>>())
    } else {
        left.pop().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::segment;
    use crate::testing::{shape, wkt_of};

    #[test]
    fn a_shared_edge_goes_whatever_the_windings_and_however_they_are_grouped() {
        let [west, east] = ["POLYGON ((0 0, 2 0, 2 2, 0 0))", "POLYGON ((2 0, 2 2, 4 0, 2 0))"].map(shape);
        let apart = Boundary::joined(vec![Boundary::of(&[&west], |_| 0), Boundary::of(&[&east], |_| 1)]);
        for boundary in [Boundary::of(&[&west, &east], |at| at), apart] {
            assert_eq!(wkt_of(&boundary.lines), "MULTILINESTRING ((0 0,2 0),(2 2,0 0),(2 0,4 0,2 2))");
            assert_eq!(boundary.owners, [0, 0, 1]);
        }
    }

    #[test]
    fn in_a_heap_each_edge_is_left_as_often_as_it_outnumbers_its_reverse() {
        let net_counts = |paths: Vec<&[Xy]>| {
            let mut counts = std::collections::BTreeMap::new();
            for [from, to] in paths.iter().flat_map(|path| path.array_windows()).map(|edge| edge.map(segment::bits)) {
                *counts.entry(segment::sorted(from, to)).or_insert(0_i32) += if from < to { 1 } else { -1 };
            }
            counts.retain(|_, count| *count != 0);
            counts
        };
        for seed in 0..200 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let walk = |_| {
                let mut path: Vec<Xy> = (0..9).map(|_| [0; 2].map(|_| f64::from(rng.u8(..3)))).collect();
                path.dedup();
                Shape::of_path(Kind::Line, &path)
            };
            let lines: Vec<Shape> = (0..40).map(walk).collect();
            let runs = unmatched(&lines.iter().collect::<Vec<_>>(), Kind::Line);
            let wanted = net_counts(lines.iter().map(|line| &line.xy[..]).collect());
            assert_eq!(net_counts(runs.iter().map(|run| run.path).collect()), wanted, "seed {seed}");
            let left: usize = runs.iter().map(|run| run.path.len() - 1).sum();
            assert_eq!(left as i32, wanted.values().map(|count| count.abs()).sum::<i32>(), "seed {seed}");
        }
    }
}
