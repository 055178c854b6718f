//! Splitting a polygon along the meridians where a map is not continuous, so that each part can be projected in one
//! piece.

use super::{Densifier, Reprojection};
use foldhash::HashSet;
use ogrcut_kernel::clip::faces;
use ogrcut_kernel::densify::densify;
use ogrcut_kernel::heights::Heights;
use ogrcut_kernel::topology;
use ogrcut_kernel::{GeometryError, Indexed, Kind, LongitudePeriod, Rect, Shape, Xy, segment};

/// The longest edge in which a discontinuity is looked for, in short steps: about 30 km.
pub const LONGEST_SEARCHED_EDGE: f64 = 300.0;
/// A map is interrupted at a longitude of no more decimals than this has zeros.
const PER_DEGREE: f64 = 1e6;
/// In degrees: a vertex within the first of a discontinuity is on it, and goes to the second beside it, which is half a millimetre.
const ON_IT: f64 = 4e-9;
const BESIDE_IT: f64 = 5e-9;

/// One side of a split polygon.
pub struct ContinuousPart {
    pub land: Shape,
    /// With the same vertices, but those on the discontinuity a hair's breadth to their own side.
    pub clear: Shape,
}

struct Meridians<'a> {
    /// From the polygon's CRS to longitude and latitude, and back.
    ways: &'a [Reprojection; 2],
    period: LongitudePeriod,
    longitudes: Vec<f64>,
    /// The polygon's box there.
    around: Rect,
}

impl Reprojection {
    /// The sides of one polygon. `None` if it is not split, or has no place in the target CRS.
    pub fn continuous_parts(&self, polygon: &Shape) -> Result<Option<Vec<ContinuousPart>>, GeometryError> {
        let flat = densify(&polygon.flat(), self.from.world_width() / 4.0, &polygon.bounds());
        let dense = || {
            let dense = densify(&flat, LONGEST_SEARCHED_EDGE * self.from.short_step(), &flat.bounds());
            // A narrow discontinuity shows only in a short edge.
            if self.to.is_interrupted() { Densifier::new(self).loosely().densify(&dense) } else { dense }
        };
        let meridians = (!self.to.is_geographic()).then(|| self.interrupted_meridians(&dense())).flatten();
        let Some((blade, meridians)) = meridians.and_then(|it| Some((it.lines()?, it))) else { return Ok(None) };
        let faces = faces::faces(&flat, &[&Indexed::owning(blade)])?.unwrap_or(flat);
        let continuous_part = |part| {
            let mut land = faces.part(part);
            Heights::restore(polygon, &mut land);
            Some(ContinuousPart { clear: meridians.kept_clear(&land)?, land })
        };
        Ok(faces.parts().map(continuous_part).collect())
    }

    /// One polygon in which a discontinuity ends, as one does at the equator of Goode's map. It is slit along the discontinuity only, so its other edges
    /// keep the vertices that its neighbours have. `None` if every discontinuity goes right through it.
    pub(super) fn slit_open(&self, polygon: &Shape) -> Result<Option<Shape>, GeometryError> {
        let Some(continuous_parts) = self.continuous_parts(polygon)? else { return Ok(None) };

        let (mut sides, mut is_slit) = (Vec::new(), false);
        for ContinuousPart { land, clear } in &continuous_parts {
            let is_on_meridian = |vertex: usize| land.xy[vertex] != clear.xy[vertex];
            sides.push(land.flat().rebuilt(|ring, _, out| {
                for vertex in land.vertices_of(ring) {
                    let (here, is_open) =
                        (land.xy[vertex], is_on_meridian(vertex) && self.is_interrupted_at(land.xy[vertex]));

                    out.xy.push(if is_open { clear.xy[vertex] } else { here });
                    let next = Some(vertex + 1).filter(|&next| {
                        next < land.vertices_of(ring).end && is_on_meridian(vertex) && is_on_meridian(next)
                    });
                    let changes = next
                        .map(|next| [here, land.xy[next]])
                        .filter(|edge| self.is_interrupted_at(edge[1]) != is_open);
                    // Near a pole the sides of any discontinuity come together.
                    is_slit |=
                        changes.is_some() && !self.is_near_a_pole(if is_open { land.xy[vertex + 1] } else { here });
                    out.xy.extend(changes.map(|[a, b]| {
                        if is_open { self.end_of_discontinuity(a, b) } else { self.end_of_discontinuity(b, a) }
                    }));
                }
            }));
        }
        if !is_slit {
            return Ok(None);
        }
        let united = topology::union(&sides.iter().collect::<Vec<_>>(), 0.0)?;
        // The meridian has left a vertex on each edge that it crosses beyond the discontinuity.
        let (own, outline) =
            (polygon.xy.iter().copied().map(segment::bits).collect::<HashSet<_>>(), Indexed::of(polygon));
        let on_meridian = continuous_parts
            .iter()
            .flat_map(|continuous_part| continuous_part.land.xy.iter().zip(&continuous_part.clear.xy))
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

    /// The first point that is whole, on the way along a meridian from one that is `interrupted` to one that is `whole`.
    fn end_of_discontinuity(&self, mut interrupted: Xy, mut whole: Xy) -> Xy {
        for _ in 0..30 {
            let middle = Rect::spanning(interrupted, whole).centre();
            *(if self.is_interrupted_at(middle) { &mut interrupted } else { &mut whole }) = middle;
        }
        whole
    }

    fn interrupted_meridians(&self, shape: &Shape) -> Option<Meridians<'_>> {
        let mut moved = shape.clone();
        self.points(&mut moved.xy).then_some(())?;
        let discontinuities = self.discontinuities(&shape.xy, &moved);
        let mut places: Vec<Xy> = discontinuities
            .map(|(start, discontinuity)| segment::along(shape.xy[start], shape.xy[start + 1], discontinuity.at))
            .collect();
        let ways = (!places.is_empty()).then(|| self.through_angles()).flatten()?;
        moved.xy.clone_from(&shape.xy);
        (ways[0].points(&mut places) && ways[0].points(&mut moved.xy)).then_some(())?;
        let period = ways[0].to.period()?;
        let mut longitudes: Vec<f64> = places.iter().map(|[x, _]| (x * PER_DEGREE).round() / PER_DEGREE).collect();
        longitudes.sort_by(f64::total_cmp);
        longitudes.dedup();
        if longitudes.len() > 1 && longitudes[longitudes.len() - 1] - longitudes[0] > period.0 - ON_IT {
            longitudes.remove(0);
        }
        Some(Meridians { ways, period, longitudes, around: moved.bounds() })
    }
}

impl Meridians<'_> {
    /// In the polygon's CRS, from below it to above it.
    fn lines(&self) -> Option<Shape> {
        let (back, pole) = (&self.ways[1], self.period.0 / 4.0);
        // Where whole meridians will do, neighbours are cut by the very same lines.
        let reach =
            self.around.grown(if back.to.is_geographic() { self.period.0 } else { 10.0 * back.from.short_step() });
        let mut lines = Shape::default();
        for &x in &self.longitudes {
            let mut line = Shape::default();
            line.push_path(&[[x, reach.min[1].max(-pole)], [x, reach.max[1].min(pole)]]);
            line.end_part(Kind::Line);
            let densifier = Densifier::new(back);
            let mut line =
                Densifier { max_stray: densifier.max_stray / 20.0, shortest: densifier.shortest / 10.0, ..densifier }
                    .densify(&line);
            back.points(&mut line.xy).then_some(())?;
            lines.append(&back.to.period().map_or_else(|| line.clone(), |period| period.repeated(&line)));
        }
        Some(lines)
    }

    /// How far east of a `meridian` a longitude is, by the short way.
    fn east_of(&self, meridian: f64, x: f64) -> f64 {
        x + self.period.shift_towards(x, meridian) - meridian
    }

    /// How far east of the nearest of them a longitude is.
    fn offset(&self, x: f64) -> f64 {
        let offsets = self.longitudes.iter().map(|&discontinuity| self.east_of(discontinuity, x));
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
                clear.xy[vertex] = [x + back.to.period().map_or(0.0, |period| period.shift_towards(x, own)), y];
            }
        }
        Some(clear)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::crs::Crs;
    use ogrcut_kernel::measure;
    use ogrcut_kernel::testing::shape;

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
            for ContinuousPart { land, mut clear } in to_map.continuous_parts(&shape(wkt)).unwrap().unwrap() {
                assert!(to_map.points(&mut clear.xy) && clear.bounds().width() < 3e5, "{wkt}");
                found.push((measure::area(&land) * 1e6).round() / 1e6);
            }
            found.sort_by(f64::total_cmp);
            assert_eq!(found, areas, "{wkt}");
        }
    }
}
