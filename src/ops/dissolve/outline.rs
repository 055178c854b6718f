//! The one shape of a group, and which of its parts each feature went into.

use crate::crs::Geodesy;
use crate::error::Result;
use crate::layer::{GeometryStore, Tile};
use ogrcut_kernel::heights::Heights;
use ogrcut_kernel::{Boundary, Dims, Form, Indexed, Kind, Shape, inscribed, lines, measure, topology};

/// What one tile of a group gives.
#[derive(Default)]
struct TileOutline {
    /// The unmatched edges of its polygons, if those are mostly a coverage; and otherwise their union.
    boundary: Boundary,
    united: Shape,
    /// Its features that have lines or points, or Z or M.
    loose: Vec<(usize, Shape)>,
}

/// The union of some features.
pub struct Outline {
    /// Polygons, then lines, then points.
    pub shape: Shape,
    /// For each line of the features in turn, the one that it is in among the shape's lines.
    line_parts: Vec<usize>,
}

impl Outline {
    /// Of `rows` that are in spatial order. Polygons unite, also where they are only `touching`; lines are joined head to tail, and
    /// points are gathered.
    pub fn of(geometries: &GeometryStore, rows: &[usize], touching: f64) -> Result<Self> {
        let first = geometries.shapes.get(rows[0])?;
        if rows.len() == 1 && first.form != Form::Collection && !first.has(Kind::Line) {
            return Ok(Self { shape: first.select(first.parts()), line_parts: Vec::new() });
        }
        let (mut boundaries, mut unions, mut loose) = (Vec::new(), Vec::new(), Vec::new());
        for tile in geometries.tiles(rows, None, &|tile| of_tile(tile, touching))? {
            boundaries.push(tile.boundary);
            unions.push(tile.united);
            loose.extend(tile.loose);
        }
        loose.sort_unstable_by_key(|(row, _)| *row);
        let has = |dimension: fn(Dims) -> bool| loose.iter().any(|(_, shape)| dimension(shape.dims));
        let mut others = Shape::with_dims(Dims { z: has(|dims| dims.z), m: has(|dims| dims.m) });
        loose.into_iter().for_each(|(_, shape)| others.append(&shape));

        unions.push(topology::within(&Boundary::joined(boundaries), touching)?);
        let mut shape = without_cracks(topology::merged(unions, touching)?, touching);
        shape.orient_like(&first);
        if others.has(Kind::Polygon) {
            Heights::restore_from_edges(&others.polygons(), &mut shape);
        } else if !others.dims.is_flat() {
            (shape.dims, shape.zm) = (others.dims, vec![[0.0; 2]; shape.xy.len()]);
        }
        let (lines, line_parts) = lines::joined(&others);
        shape.append(&lines);
        shape.append(&others.select(others.parts_of(Kind::Point)));
        if shape.parts().any(|part| shape.kind(part) != shape.kind(0)) {
            shape.form = Form::Collection;
        }
        Ok(Self { shape, line_parts })
    }

    /// Visits each of the `rows` that it was made of, with the parts that it went into and its size in each.
    pub fn trace(
        &self,
        geometries: &GeometryStore,
        rows: &[usize],
        geodesy: &Geodesy,
        mut visit: impl FnMut(usize, Vec<(usize, f64)>),
    ) -> Result<()> {
        let polygons = Indexed::owning(self.shape.polygons());
        let first_line = polygons.shape.parts().len();
        let (mut lines, mut points) = (self.line_parts.iter(), self.shape.parts_of(Kind::Point));
        let mut rows = rows.to_vec();
        rows.sort_unstable();
        for row in rows {
            let (shape, mut parts) = (geometries.shapes.get(row)?, Vec::new());
            for (part, kind) in shape.parts().map(|part| (part, shape.kind(part))) {
                let place = match kind {
                    Kind::Polygon => (first_line > 0).then(|| polygons.polygon_at(measure::deep_point(&shape, part))),
                    Kind::Line => lines.next().map(|line| first_line + line),
                    Kind::Point => points.next(),
                };
                let size = || if Some(kind) == shape.top_kind() { geodesy.top_size(&shape.part(part)).1 } else { 0.0 };
                parts.extend(place.map(|place| (place, if shape.parts().len() == 1 { 1.0 } else { size() })));
            }
            visit(row, parts);
        }
        Ok(())
    }
}

fn of_tile(tile: Tile, touching: f64) -> Result<TileOutline> {
    const SAMPLE: usize = 64;
    let is_needed =
        |shape: &Shape| !shape.dims.is_flat() || shape.parts().any(|part| shape.kind(part) != Kind::Polygon);
    let loose = tile.numbers.iter().zip(tile.shapes).filter(|(_, shape)| is_needed(shape));
    let mut outline =
        TileOutline { loose: loose.map(|(&row, &shape)| (row, shape.clone())).collect(), ..TileOutline::default() };
    let boundary_of = |shapes: &[&Shape]| Boundary::of(shapes, |place| tile.numbers[place]);
    let vertices = |shapes: &[&Shape]| shapes.iter().map(|shape| shape.xy.len()).sum::<usize>();
    // The first few lie together. If they share no edge at all, as buffers do not, the rest are not matched.
    let sample = tile.shapes.get(..SAMPLE).filter(|_| tile.shapes.len() > 4 * SAMPLE);
    let is_loose = sample.is_some_and(|few| boundary_of(few).lines.xy.len() == vertices(few));
    let boundary = (!is_loose).then(|| boundary_of(tile.shapes));
    match boundary.filter(|boundary| 2 * boundary.lines.xy.len() < vertices(tile.shapes)) {
        Some(boundary) => outline.boundary = boundary,
        None => outline.united = topology::union(tile.shapes, touching)?,
    }
    Ok(outline)
}

/// Without the holes that borders leave where they match only to within the `tolerance`.
fn without_cracks(polygons: Shape, tolerance: f64) -> Shape {
    /// A hole is a crack only if it is this much longer than the tolerance, so that a small layer keeps its own.
    const SLENDER: f64 = 1000.0;
    if polygons.paths().len() == polygons.parts().len() {
        return polygons;
    }
    let mut shells = polygons.parts().map(|part| polygons.paths_of(part).start).peekable();
    polygons.rebuilt(|ring, _, out| {
        let is_crack = || {
            let hole = Shape::of_path(Kind::Polygon, polygons.path(ring));
            inscribed::is_narrower(
                &hole,
                0,
                tolerance.min(hole.bounds().longest_side() / SLENDER).max(hole.bounds().hairline()),
            )
        };
        if shells.next_if_eq(&ring).is_some() || !is_crack() {
            out.xy.extend_from_slice(polygons.path(ring));
        }
    })
}
