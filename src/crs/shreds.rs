//! Splitting a polygon along the meridians where a map is torn, so that each side can go there in one piece.

use super::{Course, Reprojection};
use crate::geom::clip::faces;
use crate::geom::densify::densify;
use crate::geom::heights::Heights;
use crate::geom::topology;
use crate::geom::{Fault, Indexed, Kind, Rect, Shape, Turns, Xy, segment};
use foldhash::HashSet;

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
    /// With the same vertices, but those on the tear a hair's breadth to their own side.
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
        let flat = densify(&polygon.flat(), self.from.world_width() / 4.0, &polygon.bounds());
        let dense = || {
            let dense = densify(&flat, LONGEST_TORN_EDGE * self.from.short_step(), &flat.bounds());
            // A narrow tear shows only in a short edge.
            if self.to.is_interrupted() { Course::new(self).loosely().densify(&dense) } else { dense }
        };
        let meridians = (!self.to.is_geographic()).then(|| self.torn_meridians(&dense())).flatten();
        let Some((blade, meridians)) = meridians.and_then(|it| Some((it.lines()?, it))) else { return Ok(None) };
        let faces = faces::faces(&flat, &[&Indexed::owning(blade)])?.unwrap_or(flat);
        let shred = |part| {
            let mut land = faces.part(part);
            Heights::restore(polygon, &mut land);
            Some(Shred { clear: meridians.kept_clear(&land)?, land })
        };
        Ok(faces.parts().map(shred).collect())
    }

    /// One polygon in which a tear ends, as one does at the equator of Goode's map. It is slit along the tear only, so its other edges
    /// keep the vertices that its neighbours have. `None` if every tear goes right through it.
    pub(super) fn slit_open(&self, polygon: &Shape) -> Result<Option<Shape>, Fault> {
        let Some(shreds) = self.shreds(polygon)? else { return Ok(None) };

        let (mut sides, mut is_slit) = (Vec::new(), false);
        for Shred { land, clear } in &shreds {
            let is_on_meridian = |vertex: usize| land.xy[vertex] != clear.xy[vertex];
            sides.push(land.flat().rebuilt(|ring, _, out| {
                for vertex in land.vertices_of(ring) {
                    let (here, is_open) = (land.xy[vertex], is_on_meridian(vertex) && self.is_torn_at(land.xy[vertex]));

                    out.xy.push(if is_open { clear.xy[vertex] } else { here });
                    let next = Some(vertex + 1).filter(|&next| {
                        next < land.vertices_of(ring).end && is_on_meridian(vertex) && is_on_meridian(next)
                    });
                    let changes =
                        next.map(|next| [here, land.xy[next]]).filter(|edge| self.is_torn_at(edge[1]) != is_open);
                    // Near a pole the sides of any tear come together.
                    is_slit |=
                        changes.is_some() && !self.is_near_a_pole(if is_open { land.xy[vertex + 1] } else { here });
                    out.xy.extend(
                        changes.map(|[a, b]| if is_open { self.end_of_tear(a, b) } else { self.end_of_tear(b, a) }),
                    );
                }
            }));
        }
        if !is_slit {
            return Ok(None);
        }
        let united = topology::union(&sides.iter().collect::<Vec<_>>(), 0.0)?;
        // The meridian has left a vertex on each edge that it crosses beyond the tear.
        let (own, outline) =
            (polygon.xy.iter().copied().map(segment::bits).collect::<HashSet<_>>(), Indexed::of(polygon));
        let on_meridian = shreds
            .iter()
            .flat_map(|shred| shred.land.xy.iter().zip(&shred.clear.xy))
            .filter(|(land, clear)| land != clear);
        let is_on_outline = |point: Xy| outline.nearest_edge(point, f64::INFINITY).0 <= outline.bounds().hairline();
        let added: HashSet<_> = on_meridian
            .map(|(&land, _)| land)
            .filter(|&point| is_on_outline(point))
            .map(segment::bits)
            .filter(|key| !own.contains(key))
            .collect();
        let mut slit = united.rebuilt(|ring, _, out| {
            out.xy.extend(united.path(ring)[1..].iter().filter(|&&vertex| !added.contains(&segment::bits(vertex))));
            out.xy.extend(out.open_path().first().copied());
        });
        slit.orient_like(polygon);
        Heights::restore(polygon, &mut slit);
        Ok(Some(slit))
    }

    fn is_near_a_pole(&self, point: Xy) -> bool {
        let mut angles = [point];
        self.through_angles().is_none_or(|[to_angles, _]| {
            !to_angles.points(&mut angles) || angles[0][1].abs() * to_angles.to.unit() > 89.0
        })
    }

    /// The first point that is whole, on the way along a meridian from one that is `torn` to one that is `whole`.
    fn end_of_tear(&self, mut torn: Xy, mut whole: Xy) -> Xy {
        for _ in 0..30 {
            let middle = Rect::spanning(torn, whole).centre();
            *(if self.is_torn_at(middle) { &mut torn } else { &mut whole }) = middle;
        }
        whole
    }

    fn torn_meridians(&self, shape: &Shape) -> Option<Meridians<'_>> {
        let mut moved = shape.clone();
        self.points(&mut moved.xy).then_some(())?;
        let tears = self.tears(&shape.xy, &moved);
        let mut places: Vec<Xy> =
            tears.map(|(start, tear)| segment::along(shape.xy[start], shape.xy[start + 1], tear.at)).collect();
        let ways = (!places.is_empty()).then(|| self.through_angles()).flatten()?;
        moved.xy.clone_from(&shape.xy);
        (ways[0].points(&mut places) && ways[0].points(&mut moved.xy)).then_some(())?;
        let turns = ways[0].to.turns()?;
        let mut longitudes: Vec<f64> = places.iter().map(|[x, _]| (x * PER_DEGREE).round() / PER_DEGREE).collect();
        longitudes.sort_by(f64::total_cmp);
        longitudes.dedup();
        if longitudes.len() > 1 && longitudes[longitudes.len() - 1] - longitudes[0] > turns.0 - ON_IT {
            longitudes.remove(0);
        }
        Some(Meridians { ways, turns, longitudes, around: moved.bounds() })
    }
}

impl Meridians<'_> {
    /// In the polygon's CRS, from below it to above it.
    fn lines(&self) -> Option<Shape> {
        let (back, pole) = (&self.ways[1], self.turns.0 / 4.0);
        // Where whole meridians will do, neighbours are cut by the very same lines.
        let reach =
            self.around.grown(if back.to.is_geographic() { self.turns.0 } else { 10.0 * back.from.short_step() });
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

    /// How far east of a `meridian` a longitude is, by the short way.
    fn east_of(&self, meridian: f64, x: f64) -> f64 {
        x + self.turns.shift_towards(x, meridian) - meridian
    }

    /// How far east of the nearest of them a longitude is.
    fn offset(&self, x: f64) -> f64 {
        let offsets = self.longitudes.iter().map(|&tear| self.east_of(tear, x));
        offsets.min_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(f64::INFINITY)
    }

    /// A polygon that crosses none of them, with no vertex on any. Its edges span less than half the world.
    fn kept_clear(&self, polygon: &Shape) -> Option<Shape> {
        let [to_angles, back] = self.ways;
        let (mut clear, mut angles) = (polygon.clone(), polygon.xy.clone());
        to_angles.points(&mut angles).then_some(())?;
        for ring in polygon.paths() {
            // A vertex is on the side from which the ring last came. A hairline has come from none, and goes east.
            let came_from = |vertex: usize| {
                Some(self.east_of(angles[vertex][0], angles[vertex - 1][0])).filter(|step| step.abs() > 2.0 * ON_IT)
            };
            let vertices = polygon.vertices_of(ring);
            let mut side = (vertices.start + 1..vertices.end).rev().find_map(came_from).unwrap_or(1.0);
            for vertex in vertices.clone() {
                side = (vertex > vertices.start).then(|| came_from(vertex)).flatten().unwrap_or(side);
                let [x, y] = angles[vertex];
                if self.offset(x).abs() >= ON_IT {
                    continue;
                }
                let mut beside = [[x - self.offset(x) + BESIDE_IT.copysign(side), y]];
                back.points(&mut beside).then_some(())?;
                let ([[x, y]], [own, _]) = (beside, polygon.xy[vertex]);
                clear.xy[vertex] = [x + back.to.turns().map_or(0.0, |turns| turns.shift_towards(x, own)), y];
            }
        }
        Some(clear)
    }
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
            ("POLYGON ((179.9999999995 0, 181 0, 181 2, 179.9999999995 2, 179.9999999995 0))", &[0.0, 2.0]),
        ] {
            let mut found = Vec::new();
            for Shred { land, mut clear } in to_map.shreds(&shape(wkt)).unwrap().unwrap() {
                assert!(to_map.points(&mut clear.xy) && clear.bounds().width() < 3e5, "{wkt}");
                found.push((measure::area(&land) * 1e6).round() / 1e6);
            }
            found.sort_by(f64::total_cmp);
            assert_eq!(found, areas, "{wkt}");
        }
    }
}
