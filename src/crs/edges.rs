//! Making a layer's edges straight in longitude and latitude as it is read, where they were meant to take another
//! course: along great circles, or the short way across the antimeridian.

use super::Crs;
use ogrcut_kernel::clip::wrap;
use ogrcut_kernel::densify::divided;
use ogrcut_kernel::{GeometryError, LongitudePeriod, Rect, Shape, Xy, segment};

/// All in degrees. An edge that spans more than this, among others that span less than the next, took the short way.
const LONG_WAY: f64 = 270.0;
const ORDINARY: f64 = 20.0;
/// An edge with both ends this near the sides of the world runs along the map, as in a world box.
const AT_THE_SIDE: f64 = 0.01;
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
            return wrap::cut_where_it_jumps(&dense, &world, &|a, b| self.leaps(a, b, 180.0, &world)).map(Some);
        }
        let edges = || shape.paths().flat_map(|path| shape.path(path).windows(2));
        let jumps = |a, b| self.leaps(a, b, LONG_WAY, &world);
        let is_explained = |edge: &[Xy]| jumps(edge[0], edge[1]) || span(edge[0], edge[1]) < self.in_units(ORDINARY);
        if !edges().any(|edge| jumps(edge[0], edge[1])) || !edges().all(is_explained) {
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

    /// Whether an edge spans over that many degrees, other than from one side of the world to the other.
    fn leaps(self, a: Xy, b: Xy, degrees: f64, world: &Rect) -> bool {
        let is_at_a_side = |[x, _]: Xy| (x - world.min[0]).min(world.max[0] - x) <= self.in_units(AT_THE_SIDE);
        let runs_along_a_pole = a[1].abs() == world.max[1] && a[1] == b[1];
        let is_exempt = if self.are_spherical { runs_along_a_pole } else { is_at_a_side(a) && is_at_a_side(b) };
        span(a, b) > self.in_units(degrees) && !is_exempt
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
    fn an_edge_on_the_sphere_follows_its_great_circle() {
        let top = straightened("LINESTRING (120 50, -120 50)", true).unwrap().bounds().max[1];
        assert!((top - (2.0 * 50_f64.to_radians().tan()).atan().to_degrees()).abs() < 1e-6);
        let cap = straightened("POLYGON ((0 80, 120 80, -120 80, 0 80))", true).unwrap();
        assert_eq!(cap.bounds().sides(), [-180.0, 80.0, 180.0, 90.0]);
    }
}
