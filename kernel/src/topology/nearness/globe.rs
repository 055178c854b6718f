//! The Earth as its conformal sphere, which keeps angles, and so which of two things is nearer; and the way there from
//! a layer's CRS.

use std::f64::consts::TAU;

use crate::space::{self, Xyz};
use crate::{Rect, Shape, Xy};

/// Leads from a projected CRS to longitudes and latitudes, and back.
pub trait Projection: Sync {
    /// False if any point has no place on the globe.
    fn to_angles(&self, points: &mut [Xy]) -> bool;

    /// Whether what is on the left in the CRS is on the right on the globe, as where its axes point south and west.
    fn is_mirrored(&self) -> bool;

    /// Lines in the CRS, with the vertices that keep their course. `None` if they have no place there.
    fn lines_from_angles(&self, lines: &Shape) -> Option<Shape>;
}

/// What the kernel needs to know of a layer's CRS, to work on the ground.
#[derive(Clone, Copy)]
pub struct Globe<'a> {
    /// The ellipsoid's greater radius, and the square of its eccentricity.
    pub major: f64,
    pub e2: f64,
    /// All longitudes and latitudes, in the CRS's own unit of angle. The map is cut open along its sides.
    pub world: Rect,
    /// Those that results are wanted for.
    pub window: Rect,
    /// `None` if the layer is in longitude and latitude.
    pub projection: Option<&'a dyn Projection>,
}

impl Globe<'_> {
    fn radians_per_unit(&self) -> f64 {
        TAU / self.world.width()
    }

    /// The hyperbolic sine and cosine by which a latitude of that sine differs from its conformal one.
    #[inline]
    fn bulge(&self, sin: f64) -> (f64, f64) {
        let square = self.e2 * sin * sin;
        let angle = self.e2 * sin * (1.0 + square * (1.0 / 3.0 + square / 5.0));
        (angle * (1.0 + angle * angle / 6.0), 1.0 + angle * angle / 2.0)
    }

    /// The place of a longitude and latitude. Both sides of the map's cut, and all of a pole, give the same bits.
    #[inline]
    pub fn place(&self, [x, y]: Xy) -> Xyz {
        if y.abs() >= self.world.max[1] {
            return [0.0, 0.0, y.signum()];
        }
        let turn = self.world.width();
        let x = if x.abs() < turn / 2.0 { x } else { (x + turn / 2.0).rem_euclid(turn) - turn / 2.0 };
        let (sin, cos) = (y * self.radians_per_unit()).sin_cos();
        let (east, towards) = (x * self.radians_per_unit()).sin_cos();
        let (sinh, cosh) = self.bulge(sin);
        space::unit([cos * towards, cos * east, sin * cosh - sinh])
    }

    /// The longitude and latitude of a place, within the world.
    #[inline]
    pub fn angles(&self, [x, y, z]: Xyz) -> Xy {
        let from_axis = space::from_axis([x, y, z]);
        // Newton's method, with a slope that is right to four digits. So is the first guess, and each round gains as many.
        let slope = 1.0 - self.e2;
        let height = (0..3).fold(z / slope, |height: f64, _| {
            let radius = (from_axis * from_axis + height * height).sqrt();
            let (sinh, cosh) = self.bulge(height / radius);
            height + (z + sinh * radius - height * cosh) / slope
        });
        let [longitude, latitude] = [y.atan2(x), height.atan2(from_axis)].map(|angle| angle / self.radians_per_unit());
        let west = self.world.min[0];
        self.world.clamp([west + (longitude - west).rem_euclid(self.world.width()), latitude])
    }

    /// The metres in one radian of the sphere, at a place.
    #[inline]
    pub fn radius_at(&self, place: Xyz) -> f64 {
        let sin = place[2] * (1.0 + self.e2 * (1.0 - place[2] * place[2]));
        let (sinh, cosh) = self.bulge(sin);
        self.major * ((1.0 - sin * sin + (sin * cosh - sinh).powi(2)) / (1.0 - self.e2 * sin * sin)).sqrt()
    }

    /// The centre and the angular radius of a cap that holds the window.
    pub fn cap(&self) -> (Xyz, f64) {
        const STEPS: u32 = 16;
        let at = |axis: usize, step: u32| {
            self.window.min[axis] + (self.window.max[axis] - self.window.min[axis]) * f64::from(step) / f64::from(STEPS)
        };
        let centre = self.place(self.window.centre());
        let samples = (0..=STEPS).flat_map(|row| (0..=STEPS).map(move |column| [at(0, column), at(1, row)]));
        let farthest = samples.map(|sample| space::angle(centre, self.place(sample))).fold(0.0, f64::max);
        (centre, 1.1 * farthest + 1e-6)
    }
}

#[cfg(test)]
pub const WGS84: Globe = {
    let world = Rect { min: [-180.0, -90.0], max: [180.0, 90.0] };
    Globe { major: 6_378_137.0, e2: 0.006_694_379_990_14, world, window: world, projection: None }
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn angles_come_back_and_a_small_step_has_its_true_length() {
        for angles in [[0.0, 0.0], [-179.5, 45.0], [20.0, -78.0], [100.0, 89.999]] {
            let back = WGS84.angles(WGS84.place(angles));
            assert!((0..2).all(|axis| (back[axis] - angles[axis]).abs() < 1e-12), "{back:?}");
        }
        assert_eq!(WGS84.place([180.0, 7.0]), WGS84.place([-180.0, 7.0]));
        let [here, east, north] = [[0.0, 60.0], [0.001, 60.0], [0.0, 60.001]].map(|angles| WGS84.place(angles));
        let metres = [east, north].map(|there| space::angle(here, there) * WGS84.radius_at(here));
        assert!((metres[0] - 55.8).abs() < 1e-3 && (metres[1] - 111.412).abs() < 1e-3, "{metres:?}");
    }
}
