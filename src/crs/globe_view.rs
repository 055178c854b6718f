//! The part of the globe that a box of some CRS shows, and the ways between the two. It lets the kernel find what is
//! nearest on the Earth for a layer in any projection.

use super::{Crs, Densifier, Geodesy, Reprojection};
use ogrcut_kernel::topology::{Globe, Projection};
use ogrcut_kernel::{Rect, Shape, Xy, segment, space};

/// A box is sampled at this many steps along each side.
const STEPS: u32 = 12;

pub struct GlobeView<'a> {
    geodesy: &'a Geodesy,
    world: Rect,
    window: Rect,
    /// The way back from angles, if the CRS is projected; and whether its map is whole where the world is cut open.
    back: Option<(&'a Reprojection, bool)>,
    /// Whether the box that it was made for reaches past the edge of a projection's domain.
    leaves_the_domain: bool,
    is_mirrored: bool,
}

fn samples(area: &Rect) -> impl Iterator<Item = Xy> {
    let at = |axis: usize, step: u32| {
        area.min[axis] + (area.max[axis] - area.min[axis]) * f64::from(step) / f64::from(STEPS)
    };
    (0..=STEPS).flat_map(move |row| (0..=STEPS).map(move |column| [at(0, column), at(1, row)]))
}

fn world_about(middle: f64, turn: f64) -> Rect {
    Rect::from_sides([middle - turn / 2.0, -turn / 4.0, middle + turn / 2.0, turn / 4.0])
}

/// Whether a step along x and then one along y turn right on the globe.
fn is_mirrored_at([x, y]: Xy, crs: &Crs, geodesy: &Geodesy) -> Option<bool> {
    let step = crs.short_step();
    let [here, along_x, along_y] = [[x, y], [x + step, y], [x, y + step]].map(|point| geodesy.in_space(point));
    let normal = space::cross(space::step(here?, along_x?), space::step(here?, along_y?));
    Some(space::dot(normal, here?) < 0.0)
}

impl<'a> GlobeView<'a> {
    /// For `land` that is to grow within an `extent`. `None` if the CRS does not put that on the Earth.
    pub fn new(crs: &Crs, geodesy: &'a Geodesy, land: &Rect, extent: &Rect) -> Option<Self> {
        if !geodesy.is_earth() || !geodesy.holds(land) {
            return None;
        }
        let Some(period) = crs.period() else { return Self::through_projection(crs, geodesy, land, extent) };
        // About a rotated pole, the true angles will do as long as they keep clear of the map's own seam.
        let is_clear = |globe_view: &Self| globe_view.extent().width() < period.0 / 2.0;
        Self::through_projection(crs, geodesy, land, extent).filter(is_clear).or_else(|| {
            let world = world_about(extent.centre()[0], period.0);
            let window = Rect { min: world.clamp(extent.min), max: world.clamp(extent.max) };
            let globe_view = Self { geodesy, world, window, back: None, leaves_the_domain: false, is_mirrored: false };
            period.is_on_globe(land).then_some(globe_view)
        })
    }

    fn through_projection(crs: &Crs, geodesy: &'a Geodesy, land: &Rect, extent: &Rect) -> Option<Self> {
        let (back, central_meridian) = geodesy.projected()?.way_back()?;
        let world = world_about(central_meridian / back.from.unit(), back.from.world_width());
        let is_mirrored = is_mirrored_at(land.centre(), crs, geodesy)?;
        let mut this =
            Self { geodesy, world, window: world, back: Some((back, false)), leaves_the_domain: false, is_mirrored };
        let [west, east] = [world.min[0], world.max[0]].map(|x| this.point_from_angles([x, world.max[1] / 2.0]));
        this.back.as_mut()?.1 =
            west.zip(east).is_some_and(|(west, east)| segment::distance(west, east) < crs.short_step());
        (this.window, this.leaves_the_domain) = this.window_over(extent, crs)?;
        let has_place = samples(&this.window).all(|angles| this.point_from_angles(angles).is_some());
        has_place.then_some(this)
    }

    /// The longitudes and latitudes of a box, with a margin; and whether some of the box has none.
    fn window_over(&self, extent: &Rect, crs: &Crs) -> Option<(Rect, bool)> {
        let Self { world, .. } = self;
        let on_map = |point: Xy| {
            let mut angles = [point];
            let is_back = self.to_angles(&mut angles)
                && self
                    .point_from_angles(angles[0])
                    .is_some_and(|back| segment::distance(back, point) < crs.short_step());
            is_back.then_some(angles[0])
        };
        let found: Vec<Option<Xy>> = samples(extent).map(on_map).collect();
        let mut window = Rect::around(&found.iter().flatten().copied().collect::<Vec<_>>());
        if window.is_empty() {
            return None;
        }
        let margin = [window.width(), window.height()].map(|side| side / 8.0);
        window = Rect { min: segment::moved(window.min, margin, -1.0), max: segment::moved(window.max, margin, 1.0) };
        let mut goes_round = found.contains(&None);
        for pole in [world.min[1], world.max[1]].map(|y| [world.centre()[0], y]) {
            if self.point_from_angles(pole).is_some_and(|point| extent.holds(point)) {
                window = window.union(&Rect::at(pole));
                goes_round = true;
            }
        }
        if goes_round {
            (window.min[0], window.max[0]) = (world.min[0], world.max[0]);
        }
        // Some maps have no place for the poles themselves.
        let short_of_poles =
            Rect { min: [world.min[0], 0.9999 * world.min[1]], max: [world.max[0], 0.9999 * world.max[1]] };
        let clamp = |corner: Xy| {
            let is_placed =
                self.point_from_angles(world.clamp(corner)).is_some_and(|[_, y]| y.abs() < crs.world_width());
            if is_placed { world.clamp(corner) } else { short_of_poles.clamp(corner) }
        };
        Some((Rect { min: clamp(window.min), max: clamp(window.max) }, found.contains(&None)))
    }

    /// The box of all that the window shows, in the CRS. It is wider than was asked for where that goes round the globe.
    pub fn extent(&self) -> Rect {
        Rect::around(&samples(&self.window).filter_map(|angles| self.point_from_angles(angles)).collect::<Vec<_>>())
    }

    pub fn leaves_the_domain(&self) -> bool {
        self.leaves_the_domain
    }

    /// Keeps a longitude on its own side of a map's discontinuity. Where there is none, both sides become one.
    fn beside_the_cut(&self, [x, y]: Xy) -> Xy {
        let [west, _, east, _] = self.world.sides();
        match self.back {
            Some((_, true)) if x == west => [east, y],
            Some((_, false)) if west != -east => [x.clamp(west + 1e-9, east - 1e-9), y],
            _ => [x, y],
        }
    }

    fn point_from_angles(&self, angles: Xy) -> Option<Xy> {
        let mut point = [self.beside_the_cut(angles)];
        self.back.as_ref().is_none_or(|(back, _)| back.points(&mut point)).then_some(point[0])
    }

    pub fn globe(&self) -> Option<Globe<'_>> {
        let ellipsoid = self.geodesy.ellipsoid()?;
        let projection = self.back.as_ref().map(|_| self as &dyn Projection);
        Some(Globe { major: ellipsoid.major, e2: ellipsoid.e2, world: self.world, window: self.window, projection })
    }
}

impl Projection for GlobeView<'_> {
    fn to_angles(&self, points: &mut [Xy]) -> bool {
        let is_placed = self.geodesy.projected().is_some_and(|projected| projected.to_angles.points(points));
        for [x, _] in points.iter_mut().filter(|[x, _]| !(self.world.min[0]..=self.world.max[0]).contains(x)) {
            *x = self.world.min[0] + (*x - self.world.min[0]).rem_euclid(self.world.width());
        }
        is_placed
    }

    fn is_mirrored(&self) -> bool {
        self.is_mirrored
    }

    fn lines_from_angles(&self, lines: &Shape) -> Option<Shape> {
        let (back, _) = self.back.as_ref()?;
        let mut dense = Densifier::new(back).loosely().densify(lines);
        dense.xy.iter_mut().for_each(|vertex| *vertex = self.beside_the_cut(*vertex));
        back.points(&mut dense.xy).then_some(dense)
    }
}
