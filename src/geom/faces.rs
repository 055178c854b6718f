//! The faces into which edges carve a polygon.

use super::segment::compare;
use super::{Fault, Indexed, Kind, Place, Shape, Xy, engine, measure};

/// Faces may miss this share of their polygon's area before the cut counts as failed.
const AREA_SLACK: f64 = 1e-7;

/// The faces of `polygon` once it is noded, all at once, with the edges of `blades` that come near it.
/// `None` if it stays in one piece. Faces are flat, and in an order that does not depend on the blades'.
pub fn faces(polygon: &Shape, blades: &[&Indexed]) -> Result<Option<Shape>, Fault> {
    let index = Indexed::of(polygon);
    let chains = chains_within(&index, blades);
    if chains.xy.is_empty() {
        return Ok(None);
    }
    let rings = polygon.paths().map(|ring| polygon.path(ring));
    let all = engine::polygonize(rings.chain(chains.paths().map(|chain| chains.path(chain))))?;
    let inside = all.parts().filter(|&face| index.locate(measure::deep_point(&all, face)) != Place::Outside);
    let mut faces = all.select(inside);
    let (whole, sum) = (measure::area(polygon), measure::area(&faces));
    let perimeter: f64 = polygon.parts().map(|part| measure::part_length(polygon, part)).sum();
    let bounds = polygon.bounds();
    if (whole - sum).abs() > AREA_SLACK * whole + 1e4 * perimeter * bounds.rounding() {
        return Err(Fault(format!("its faces have an area of {sum}, not {whole}")));
    }
    faces.orient_like(polygon);
    Ok((faces.parts().len() > polygon.parts().len()).then(|| in_canonical_order(&faces)))
}

/// Runs of whole blade edges near the polygon that touch it or lie in it.
fn chains_within(polygon: &Indexed, blades: &[&Indexed]) -> Shape {
    let bounds = polygon.shape.bounds();
    let mut chains = Shape::default();
    let mut keep = |chain: &[Xy]| {
        // Only what lies between the first and last contact, or an end inside, can enclose anything.
        let (mut first, mut last) = (usize::MAX, 0);
        polygon.any_meeting(chain, |edge, _, _| {
            (first, last) = (first.min(edge), last.max(edge + 1));
            false
        });
        if polygon.locate(chain[0]) == Place::Inside {
            first = 0;
        }
        if polygon.locate(chain[chain.len() - 1]) == Place::Inside {
            last = chain.len() - 1;
        }
        if first < last && chain[first..=last].iter().any(|vertex| *vertex != chain[first]) {
            chains.push_path(&chain[first..=last]);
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
    chains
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
    polygons.iter_mut().for_each(|rings| rings[1..].sort_by(by_start));
    polygons.sort_by(|a, b| by_start(&a[0], &b[0]));
    let mut out = Shape::default();
    for rings in polygons {
        rings.iter().for_each(|ring| out.push_path(ring));
        out.end_part(Kind::Polygon);
    }
    out
}
