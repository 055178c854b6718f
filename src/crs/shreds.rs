//! Splitting a polygon along the meridians where a map is torn, so that each side can go there in one piece.

use super::{Course, Reprojection};
use crate::geom::clip::faces;
use crate::geom::densify::densify;
use crate::geom::heights::Heights;
use crate::geom::{Fault, Indexed, Kind, Rect, Shape, Turns, Xy, segment, winding};

/// The longest edge in which a tear is looked for, in short steps: about 30 km.
pub const LONGEST_TORN_EDGE: f64 = 300.0;
/// A map is torn at a longitude of no more decimals than this has zeros.
const PER_DEGREE: f64 = 1e6;
/// In degrees: a vertex within the first of a tear is on it, and goes to the second beside it, which is half a millimetre.
const ON_IT: f64 = 4e-9;
const BESIDE_IT: f64 = 5e-9;

/// One side of a torn polygon.
pub struct Shred {
    pub land: Shape,
    /// With the same vertices, but those on the tear a hair's breadth to their own side. It is flat.
    pub clear: Shape,
}

struct Meridians<'a> {
    /// From the polygon's CRS to longitude and latitude, and back.
    ways: &'a [Reprojection; 2],
    turns: Turns,
    longitudes: Vec<f64>,
    /// The polygon's box there.
    around: Rect,
}

impl Reprojection {
    /// The sides of one polygon. `None` if it is not torn, or has no place in the target CRS.
    pub fn shreds(&self, polygon: &Shape) -> Result<Option<Vec<Shred>>, Fault> {
        let dense = |shape: &Shape| densify(shape, LONGEST_TORN_EDGE * self.from.short_step(), &shape.bounds());
        let flat = polygon.flat();
        let meridians = (!self.to.is_geographic()).then(|| self.torn_meridians(&dense(&flat))).flatten();
        let Some((blade, meridians)) = meridians.and_then(|it| Some((it.lines()?, it))) else { return Ok(None) };
        let faces = faces::faces(&flat, &[&Indexed::owning(blade)])?.unwrap_or(flat);
        let shred = |part| {
            let mut land = faces.part(part);
            let clear = meridians.kept_clear(&land)?;
            Heights::restore(polygon, &mut land);
            Some(Shred { land, clear })
        };
        Ok(faces.parts().map(shred).collect())
    }

    fn torn_meridians(&self, shape: &Shape) -> Option<Meridians<'_>> {
        let mut moved = shape.clone();
        self.points(&mut moved.xy).then_some(())?;
        let tears = self.tears(shape, &moved);
        let mut places: Vec<Xy> =
            tears.map(|(start, tear)| segment::along(shape.xy[start], shape.xy[start + 1], tear.at)).collect();
        let ways = (!places.is_empty()).then(|| self.through_angles()).flatten()?;
        moved.xy.clone_from(&shape.xy);
        (ways[0].points(&mut places) && ways[0].points(&mut moved.xy)).then_some(())?;
        let turns = ways[0].to.turns()?;
        let mut longitudes: Vec<f64> =
            places.iter().map(|[x, _]| ((x * PER_DEGREE).round() / PER_DEGREE).rem_euclid(turns.0)).collect();
        longitudes.sort_by(f64::total_cmp);
        longitudes.dedup();
        Some(Meridians { ways, turns, longitudes, around: moved.bounds() })
    }
}

impl Meridians<'_> {
    /// In the polygon's CRS, from below it to above it.
    fn lines(&self) -> Option<Shape> {
        let (back, pole) = (&self.ways[1], self.turns.0 / 4.0);
        let reach = self.around.grown(10.0 * back.from.short_step());
        let mut lines = Shape::default();
        for &x in &self.longitudes {
            let mut line = Shape::default();
            line.push_path(&[[x, reach.min[1].max(-pole)], [x, reach.max[1].min(pole)]]);
            line.end_part(Kind::Line);
            let course = Course::new(back);
            let mut line = Course { max_stray: course.max_stray / 20.0, shortest: course.shortest / 10.0, ..course }
                .densify(&line);
            back.points(&mut line.xy).then_some(())?;
            lines.append(&back.to.turns().map_or_else(|| line.clone(), |turns| turns.repeated(&line)));
        }
        Some(lines)
    }

    /// How far east of the nearest of them a longitude is.
    fn offset(&self, x: f64) -> f64 {
        let offsets = self.longitudes.iter().map(|&tear| x + self.turns.shift_towards(x, tear) - tear);
        offsets.min_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(f64::INFINITY)
    }

    /// A polygon that crosses none of them, with no vertex on any.
    fn kept_clear(&self, polygon: &Shape) -> Option<Shape> {
        let [to_angles, back] = self.ways;
        let (mut clear, mut angles) = (polygon.clone(), polygon.xy.clone());
        to_angles.points(&mut angles).then_some(())?;
        for ring in polygon.paths() {
            let vertices = polygon.vertices_of(ring);
            let has_land_on_left = winding::is_counter_clockwise(polygon.path(ring)) == (ring == 0);
            for vertex in vertices.clone().filter(|&vertex| self.offset(angles[vertex][0]).abs() < ON_IT) {
                let inland = a_step_inland(polygon.path(ring), vertex - vertices.start, has_land_on_left, back);
                let mut probe = [inland];
                to_angles.points(&mut probe).then_some(())?;
                let [x, y] = angles[vertex];
                let mut beside = [[x - self.offset(x) + BESIDE_IT.copysign(self.offset(probe[0][0])), y]];
                back.points(&mut beside).then_some(())?;
                let shift = back.to.turns().map_or(0.0, |turns| turns.shift_towards(beside[0][0], inland[0]));
                clear.xy[vertex] = [beside[0][0] + shift, beside[0][1]];
            }
        }
        Some(clear)
    }
}

/// A place about a decimetre from a vertex of a ring, half way between its two edges on the side of the land.
fn a_step_inland(ring: &[Xy], vertex: usize, has_land_on_left: bool, back: &Reprojection) -> Xy {
    let (count, here) = (ring.len() - 1, ring[vertex]);
    let bearing = |other: Xy| (other[1] - here[1]).atan2(other[0] - here[0]);
    let [next, previous] = [vertex + 1, vertex + count - 1].map(|at| bearing(ring[at % count]));
    let (first, last) = if has_land_on_left { (next, previous) } else { (previous, next) };
    let (sine, cosine) = (first + (last - first).rem_euclid(std::f64::consts::TAU) / 2.0).sin_cos();
    segment::moved(here, [cosine, sine], back.to.short_step() / 1000.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::crs::Crs;
    use crate::geom::measure;
    use crate::geom::testing::shape;

    #[test]
    fn each_side_keeps_its_area_and_lands_in_one_piece() {
        let to_map = Reprojection::new(&Crs::wgs84().unwrap(), &Crs::parse("EPSG:4087").unwrap()).unwrap();
        for (wkt, areas) in [
            (
                "POLYGON ((179 0, 182 0, 182 2, 179 2, 179 0), (179.5 0.5, 179.5 1.5, 181 1.5, 181 0.5, 179.5 0.5))",
                &[1.5, 3.0][..],
            ),
            ("POLYGON ((180 0, 181 0, 181 2, 180 2, 180 0))", &[2.0]),
            ("POLYGON ((-180 0, -181 1, -181 -1, -180 0))", &[1.0]),
        ] {
            let mut found = Vec::new();
            for Shred { land, mut clear } in to_map.shreds(&shape(wkt)).unwrap().unwrap() {
                assert!(to_map.points(&mut clear.xy) && clear.bounds().width() < 3e5, "{wkt}");
                found.push(measure::area(&land));
            }
            found.sort_by(f64::total_cmp);
            assert_eq!(found, areas, "{wkt}");
        }
    }
}
