//! Making a layer's edges straight in longitude and latitude as it is read, where they were meant to take another
//! course: along great circles, or the short way across the antimeridian.

use super::Crs;
use ogrcut_kernel::clip::wrap;
use ogrcut_kernel::densify::divided;
use ogrcut_kernel::{GeometryError, LongitudePeriod, OVERSHOOT, Rect, Shape, Xy, segment};

/// All in degrees. An edge that spans more than this, among others that span less than the next, took the short way.
const LONG_WAY: f64 = 270.0;
const ORDINARY: f64 = 20.0;
/// An edge with both ends this near the sides of the world may run along the map, as in a world box.
const AT_THE_SIDE: f64 = 0.01;
/// An edge runs along a side if its longitude changes by no more than this share of its latitude.
const ALONG_THE_SIDE: f64 = 0.01;
/// How far an edge may stray from its great circle: about a decimetre.
const MAX_STRAY: f64 = 1e-6;

/// How the edges of a layer in longitude and latitude run.
#[derive(Clone, Copy)]
pub struct Edges {
    period: LongitudePeriod,
    are_spherical: bool,
}

impl Edges {
    /// `None` where they are straight for certain.
    pub fn of(crs: Option<&Crs>, are_spherical: bool) -> Option<Self> {
        Some(Self { period: crs?.period()?, are_spherical })
    }

    /// A shape of those `bounds` with straight edges, unless it has them already.
    #[inline]
    pub fn straightened(self, shape: &Shape, bounds: &Rect) -> Result<Option<Shape>, GeometryError> {
        if !(self.are_spherical || bounds.width() > self.in_units(LONG_WAY)) || !self.period.is_on_globe(bounds) {
            return Ok(None);
        }
        let world = self.period.world_of(bounds);
        if self.are_spherical {
            let dense = divided(shape, |a, b| self.middle_if_it_strays(a, b, &world));
            let runs_along_a_pole = |a: Xy, b: Xy| a[1].abs() == world.max[1] && a[1] == b[1];
            let jumps = |a, b| span(a, b) > self.in_units(180.0) && !runs_along_a_pole(a, b);
            return wrap::cut_where_it_jumps(&dense, &world, &jumps).map(Some);
        }
        let jumps = |a, b| span(a, b) > self.in_units(LONG_WAY);
        let mut has_jump = false;
        for path in shape.paths().map(|path| shape.path(path)) {
            for (at, edge) in path.windows(2).enumerate() {
                if span(edge[0], edge[1]) >= self.in_units(ORDINARY) {
                    if !jumps(edge[0], edge[1]) || self.runs_along_the_map(path, at, &world) {
                        return Ok(None);
                    }
                    has_jump = true;
                }
            }
        }
        if !has_jump {
            return Ok(None);
        }
        wrap::cut_where_it_jumps(shape, &world, &jumps).map(Some)
    }

    /// A box that the features in `bounds` meet while their edges are not yet straight. One across the antimeridian is stored
    /// as if it went the long way round.
    pub fn box_as_stored(bounds: Rect) -> Rect {
        let is_near_the_side = bounds.min[0] <= ORDINARY - 180.0 || bounds.max[0] >= 180.0 - ORDINARY;
        if !is_near_the_side || !LongitudePeriod(360.0).is_on_globe(&bounds) {
            return bounds;
        }
        // A box that passes 180° also means its copy on the other side.
        let other_side = if bounds.max[0] > 180.0 {
            -360.0
        } else if bounds.min[0] < -180.0 {
            360.0
        } else {
            0.0
        };
        bounds.union(&bounds.shifted(other_side)).grown(ORDINARY)
    }

    fn in_units(self, degrees: f64) -> f64 {
        degrees / 360.0 * self.period.0
    }

    /// Whether the edge `at` that place in a path is meant to go from one side of the world to the other. It is if it runs
    /// along a pole, or if the path turns along a side there. A finely drawn track or coast goes straight on.
    fn runs_along_the_map(self, path: &[Xy], at: usize, world: &Rect) -> bool {
        let (a, b, near) = (path[at], path[at + 1], self.in_units(AT_THE_SIDE));
        let is_at_a_side = |[x, _]: Xy| (x - world.min[0]).min(world.max[0] - x) <= near;
        let is_at_a_pole = |[_, y]: Xy| world.max[1] - y.abs() <= near;
        let apart = |from: Xy, to: Xy| (to[0] + self.period.shift_towards(to[0], from[0]) - from[0]).abs();
        // A building that straddles the antimeridian has walls along it too, but only short ones.
        let spans_the_world = apart(a, b) <= OVERSHOOT * self.period.0;
        let is_along_a_side = |from: Xy, to: Xy| {
            let north = (to[1] - from[1]).abs();
            is_at_a_side(to) && apart(from, to) <= ALONG_THE_SIDE * north && (spans_the_world || north > near)
        };
        let around = if path.first() == path.last() { path } else { &[] };
        let before = path[..at].iter().rev().chain(around.iter().rev()).find(|&&vertex| vertex != a);
        let after = path[at + 2..].iter().chain(around).find(|&&vertex| vertex != b);
        let turns = match (before, after) {
            (None, None) => a[1] == b[1] || is_along_a_side(a, b),
            _ => [(a, before), (b, after)]
                .iter()
                .any(|&(end, next)| next.is_some_and(|&next| is_along_a_side(end, next))),
        };
        is_at_a_side(a) && is_at_a_side(b) && (turns || is_at_a_pole(a) || is_at_a_pole(b))
    }

    /// The middle of the great circle between two positions, if a straight edge misses it.
    fn middle_if_it_strays(self, a: Xy, b: Xy, world: &Rect) -> Option<Xy> {
        let radians = std::f64::consts::TAU / self.period.0;
        let is_pole = |point: Xy| point[1].abs() >= world.max[1];
        if is_pole(a) && is_pole(b) {
            return None;
        }
        let [from, to] = [a, b].map(|[x, y]| {
            let [(sin_x, cos_x), (sin_y, cos_y)] = [x, y].map(|angle| (angle * radians).sin_cos());
            [cos_y * cos_x, cos_y * sin_x, sin_y]
        });
        let chord = (0..3).map(|axis| (from[axis] - to[axis]).powi(2)).sum::<f64>().sqrt();
        let at = |t: f64| -> Xy {
            let [x, y, z] = [0, 1, 2].map(|axis| (1.0 - t) * from[axis] + t * to[axis]);
            [y.atan2(x) / radians, z.atan2(x.hypot(y)) / radians]
        };
        let beside_a = |[x, y]: Xy| [x + self.period.shift_towards(x, a[0]), y];
        let strays = |t| {
            let point = beside_a(at(t));
            segment::distance_squared_to_edge(a, beside_a(b), point).sqrt() > self.in_units(MAX_STRAY)
        };
        (chord > MAX_STRAY.to_radians() && [0.5, 0.25, 0.75].into_iter().any(strays)).then(|| {
            let [x, y] = at(0.5);
            [x + self.period.shift_towards(x, world.centre()[0]), y]
        })
    }
}

fn span(a: Xy, b: Xy) -> f64 {
    (a[0] - b[0]).abs()
}

#[cfg(test)]
mod tests {
    use super::*;
    use ogrcut_kernel::testing::{assert_same, shape};

    fn straightened(wkt: &str, are_spherical: bool) -> Option<Shape> {
        let given = shape(wkt);
        Edges { period: LongitudePeriod(360.0), are_spherical }.straightened(&given, &given.bounds()).unwrap()
    }

    #[test]
    fn a_long_edge_among_short_ones_crosses_the_antimeridian() {
        let crossing = straightened("LINESTRING (178 0, 179 0, -179 2)", false).unwrap();
        assert_same(&crossing, "MULTILINESTRING ((178 0, 179 0, 180 1), (-180 1, -179 2))");
        assert_eq!(straightened("POLYGON ((-180 0, 180 0, 180 1, -180 1, -180 0))", false), None);
        assert_eq!(straightened("POLYGON ((-170 0, 170 0, 0 9, -170 0))", false), None);
    }

    #[test]
    fn a_path_that_goes_straight_on_crosses_however_finely_it_is_drawn() {
        for (given, split) in [
            ("LINESTRING (175 5, 180 5, -180 5, -175 5)", "MULTILINESTRING ((175 5, 180 5), (-180 5, -180 5, -175 5))"),
            (
                "POLYGON ((179.999 0, -179.999 0, -179.999 0.002, 179.999 0.002, 179.999 0))",
                "MULTIPOLYGON (((179.999 0, 180 0, 180 0.002, 179.999 0.002, 179.999 0)), \
                 ((-180 0, -179.999 0, -179.999 0.002, -180 0.002, -180 0)))",
            ),
            (
                "LINESTRING (179.99609375 0, -179.99609375 0.0078125)",
                "MULTILINESTRING ((179.99609375 0, 180 0.00390625), (-180 0.00390625, -179.99609375 0.0078125))",
            ),
            (
                "POLYGON ((179 1, 179.999 0, -179.999 0, -179 1, -179.999 2, 179.999 2, 179 1))",
                "MULTIPOLYGON (((179 1, 179.999 0, 180 0, 180 2, 179.999 2, 179 1)), \
                 ((-180 0, -179.999 0, -179 1, -179.999 2, -180 2, -180 0)))",
            ),
        ] {
            assert_same(&straightened(given, false).unwrap(), split);
        }
        for along_the_map in [
            "LINESTRING (-179.999 10, 179.999 10)",
            "LINESTRING (-180 -60, 180 60)",
            "POLYGON ((-180 0, 180 0, 180 0.001, -180 0.001, -180 0))",
            "LINESTRING (-180 0, 180 0, -180 1, 180 1)",
            "LINESTRING (179 -80, 180 -80, 180 -85, 180 -85, -180 -85, -179 -80)",
            "LINESTRING (179 -80, 180 -90, -180 -90, -179 -80)",
            "POLYGON ((-179.999 -60, 179.999 -60, 180 60, -180 60, -179.999 -60))",
        ] {
            assert_eq!(straightened(along_the_map, false), None, "{along_the_map}");
        }
    }

    #[test]
    fn an_edge_on_the_sphere_follows_its_great_circle() {
        let top = straightened("LINESTRING (120 50, -120 50)", true).unwrap().bounds().max[1];
        assert!((top - (2.0 * 50_f64.to_radians().tan()).atan().to_degrees()).abs() < 1e-6);
        let cap = straightened("POLYGON ((0 80, 120 80, -120 80, 0 80))", true).unwrap();
        assert_eq!(cap.bounds().sides(), [-180.0, 80.0, 180.0, 90.0]);
    }
}
