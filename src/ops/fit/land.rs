//! The pieces of land that a feature gained or lost, beyond a mere strip along its border.

use ogrcut_kernel::contact::contact;
use ogrcut_kernel::{
    Boundary, Edge, GeometryError, Indexed, IndexedSet, Location, Rect, Shape, Xy, inscribed, measure, segment,
    topology,
};

/// A piece of over this share of its feature is worth a look.
const NOTABLE: f64 = 0.01;
/// A piece is a strip if it lies against the feature for over this many times its width, and is under this share as wide
/// as a square of the feature's area.
const STRIP_LENGTH: f64 = 4.0;
const STRIP_WIDTH: f64 = 0.25;

/// What was lost, and what was gained outside the `holes` of the input.
pub fn moved(
    before: &Shape,
    after: &Shape,
    holes: &IndexedSet,
    tolerance: f64,
) -> Result<[Vec<Shape>; 2], GeometryError> {
    let area = measure::area(before);
    let indexes = [before, after].map(Indexed::of);
    // A piece that is no strip reaches at least this far from the other outline.
    let depth = (NOTABLE * area / (2.0 * STRIP_LENGTH + 2.0)).sqrt();
    let changes = Boundary::between(before, after);
    let is_far =
        |(path, &owner): (usize, &usize)| strays(changes.lines.path(path), &indexes[1 - owner], depth, |_| true);
    if !changes.lines.paths().zip(&changes.owners).any(is_far) {
        return Ok([Vec::new(), Vec::new()]);
    }
    let notable = [0, 1].map(|own| straying_parts(&indexes[own], &indexes[1 - own], NOTABLE * area, depth));
    let mut found = [Vec::new(), Vec::new()];
    for (own, parts) in notable.iter().enumerate().filter(|(_, parts)| !parts.is_empty()) {
        let (other, bounds) = (&indexes[1 - own], parts.bounds());
        let near = other.shape.select(other.shape.parts().filter(|&part| other.shape.part_bounds(part).meets(&bounds)));
        let [pieces, _] = topology::differences([parts, &near], NOTABLE * area)?;
        let is_a_hole = |piece: &Shape| {
            let point = measure::deep_point(piece, 0);
            own == 1 && holes.any(&piece.bounds(), |hole| hole.locate(point) == Location::Inside)
        };
        found[own] =
            pieces.into_iter().filter(|piece| !is_a_hole(piece) && !is_strip(piece, other, area, tolerance)).collect();
    }
    Ok(found)
}

/// Whether a `path` gets far `from` a shape, at a point that `counts`. It does if a stretch of it is over `depth` away.
fn strays(path: &[Xy], from: &Indexed, depth: f64, counts: impl Fn(Xy) -> bool) -> bool {
    // A hairline of a feature would otherwise take steps without end.
    let step = (depth / 2.0).max(measure::path_length(path) / (1000 + 8 * path.len()) as f64);
    let mut until_next = 0.0;
    path.windows(2).any(|edge| {
        let length = segment::distance(edge[0], edge[1]);
        while until_next <= length && length > 0.0 {
            let point = segment::along(edge[0], edge[1], until_next / length);
            let is_near = |edge: Edge| segment::distance_squared_to_edge(edge.a, edge.b, point) < depth * depth / 4.0;
            if !from.any_edge(&Rect::at(point).grown(depth / 2.0), is_near) && counts(point) {
                return true;
            }
            until_next += step;
        }
        until_next -= length;
        false
    })
}

/// The parts of `own` of over that `area` that may hold land over `depth` from the `other` shape. Such land has a stretch
/// of one outline beside it that is far from the other outline.
fn straying_parts(own: &Indexed, other: &Indexed, area: f64, depth: f64) -> Shape {
    let strays =
        |path: &[Xy], from: &Indexed, side: Location| strays(path, from, depth, |point| from.locate(point) == side);
    let shape = &*own.shape;
    let is_straying = |&part: &usize| {
        let theirs = || other.paths_near(&shape.part_bounds(part));
        measure::part_area(shape, part) > area
            && (shape.paths_of(part).any(|ring| strays(shape.path(ring), other, Location::Outside))
                || theirs().into_iter().any(|ring| strays(other.shape.path(ring), own, Location::Inside)))
    };
    shape.select(shape.parts().filter(is_straying))
}

fn is_strip(piece: &Shape, feature: &Indexed, area: f64, tolerance: f64) -> bool {
    let index = Indexed::of(piece);
    let shells =
        feature.paths_near(&index.bounds().grown(tolerance)).into_iter().filter(|&ring| !feature.is_hole(ring));
    let along: f64 = shells.map(|shell| contact(&index, feature, feature.part_of(shell), tolerance).length).sum();
    along > 0.0 && inscribed::is_narrower(piece, 0, (along / STRIP_LENGTH).min(STRIP_WIDTH * area.sqrt()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use ogrcut_kernel::testing::{assert_same, shape};

    #[test]
    fn a_headland_and_an_island_count_and_a_strip_does_not() {
        let before = shape("MULTIPOLYGON (((0 0, 100 0, 100 100, 0 100, 0 0)), ((200 0, 220 0, 220 20, 200 0)))");
        let after = shape("POLYGON ((-5 0, 100 0, 100 40, 130 40, 130 60, 100 60, 100 100, -5 100, -5 0))");
        let [lost, gained] = moved(&before, &after, &IndexedSet::new(&[]), 1e-3).unwrap();
        assert_eq!([lost.len(), gained.len()], [1, 1]);
        assert_same(&lost[0], "POLYGON ((200 0, 220 0, 220 20, 200 0))");
        assert_same(&gained[0], "POLYGON ((100 40, 130 40, 130 60, 100 60, 100 40))");
    }
}
