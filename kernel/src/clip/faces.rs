//! Splitting a polygon with lines, as QGIS's Split with lines does. All lines are noded with it at once, and the faces
//! come in an order that does not depend on theirs.

use crate::segment::{self, Meeting, compare};
use crate::{GeometryError, Indexed, Kind, Location, Shape, Xy, topology};

/// The faces of `polygon` once it is noded, all at once, with the edges of `blades` that come near it.
/// `None` if it stays in one piece. Faces are flat, and in an order that does not depend on the blades'.
pub fn faces(polygon: &Shape, blades: &[&Indexed]) -> Result<Option<Shape>, GeometryError> {
    let index = Indexed::of(polygon);
    let chains = chains_within(&index, blades);
    if chains.xy.is_empty() {
        return Ok(None);
    }
    let mut faces = topology::carve(polygon, &chains)?;
    faces.orient_like(polygon);
    Ok((faces.parts().len() > polygon.parts().len()).then(|| in_canonical_order(&faces)))
}

/// Runs of whole blade edges near the polygon that touch it, to within rounding, or lie in it.
/// Their order and direction do not depend on the blades'.
fn chains_within(polygon: &Indexed, blades: &[&Indexed]) -> Shape {
    let reach = polygon.shape.bounds().rounding();
    let bounds = polygon.shape.bounds().grown(reach);
    let mut chains: Vec<Vec<Xy>> = Vec::new();
    let mut keep = |chain: &[Xy]| {
        // Only what lies between the first and last contact, or an end inside, can enclose anything.
        let mut first = usize::MAX;
        let mut last = 0;
        polygon.any_pair(chain, reach, |number, edge| {
            let [a, b] = [chain[number], chain[number + 1]];
            if segment::meet(a, b, edge.a, edge.b) != Meeting::Apart
                || segment::has_an_end_within([a, b], [edge.a, edge.b], reach)
            {
                first = first.min(number);
                last = last.max(number + 1);
            }
            false
        });
        if polygon.locate(chain[0]) == Location::Inside {
            first = 0;
        }
        if polygon.locate(chain[chain.len() - 1]) == Location::Inside {
            last = chain.len() - 1;
        }
        if first < last && chain[first..=last].iter().any(|vertex| *vertex != chain[first]) {
            let mut kept = chain[first..=last].to_vec();
            if kept.iter().rev().lt(&kept) {
                kept.reverse();
            }
            chains.push(kept);
        }
    };
    for blade in blades {
        for path in blade.paths_near(&bounds).into_iter().filter(|&path| blade.kind_of(path) != Kind::Point) {
            let mut run: Option<(usize, usize)> = None;
            blade.each_edge_of(path, &bounds, |edge| match &mut run {
                Some((_, end)) if *end == edge.vertex => *end += 1,
                _ => {
                    if let Some((start, end)) = run.replace((edge.vertex, edge.vertex + 1)) {
                        keep(&blade.shape.xy[start..=end]);
                    }
                }
            });
            if let Some((start, end)) = run {
                keep(&blade.shape.xy[start..=end]);
            }
        }
    }
    chains.sort_unstable_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    chains.dedup();
    let mut all = Shape::default();
    for chain in chains {
        all.push_path(&chain);
    }
    all
}

/// Starts each ring at its least vertex, and sorts holes and faces by their rings.
fn in_canonical_order(faces: &Shape) -> Shape {
    let rotated = |path| {
        let open = &faces.path(path)[1..];
        let least = (0..open.len()).min_by(|&a, &b| compare(&open[a], &open[b])).unwrap_or(0);
        [&open[least..], &open[..=least]].concat()
    };
    let by_start = |a: &Vec<Xy>, b: &Vec<Xy>| compare(&a[0], &b[0]).then(compare(&a[1], &b[1]));
    let mut polygons: Vec<Vec<Vec<Xy>>> =
        faces.parts().map(|face| faces.paths_of(face).map(rotated).collect()).collect();
    for rings in &mut polygons {
        rings[1..].sort_by(by_start);
    }
    polygons.sort_by(|a, b| by_start(&a[0], &b[0]));
    let mut out = Shape::default();
    for rings in polygons {
        for ring in rings {
            out.push_path(&ring);
        }
        out.end_part(Kind::Polygon);
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_same, indexed, shape, without_geos};

    const SQUARE: &str = "POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))";

    #[test]
    fn blades_that_cross_only_together_carve_faces() {
        let blades = [indexed("LINESTRING (-1 1, 2 1)"), indexed("LINESTRING (1 -1, 1 1)")];
        let carved = faces(&shape(SQUARE), &[&blades[0], &blades[1]]).unwrap().unwrap();
        assert_same(&carved, "MULTIPOLYGON (((0 0, 1 0, 1 1, 0 1, 0 0)), ((1 0, 4 0, 4 4, 0 4, 0 1, 1 1, 1 0)))");
    }

    #[test]
    fn a_ring_inside_leaves_a_hole_and_its_filling() {
        let carved = faces(&shape(SQUARE), &[&indexed("LINESTRING (1 1, 2 1, 1 2, 1 1)")]).unwrap().unwrap();
        assert_same(
            &carved,
            "MULTIPOLYGON (((0 0, 4 0, 4 4, 0 4, 0 0), (1 1, 2 1, 1 2, 1 1)), ((1 1, 2 1, 1 2, 1 1)))",
        );
    }

    #[test]
    fn a_blade_that_stays_outside_or_ends_inside_carves_nothing() {
        let triangle = shape("POLYGON ((0 0, 4 0, 0 4, 0 0))");
        assert_eq!(without_geos(|| faces(&triangle, &[&indexed("LINESTRING (3 3, 4 4)")])).unwrap(), None);
        assert_eq!(faces(&triangle, &[&indexed("LINESTRING (-1 1, 1 1)")]).unwrap(), None);
    }
}
