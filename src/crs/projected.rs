//! The local scale of a projection, and the true area of a ring that is straight in it. PROJ is slow to ask, so the
//! scale is fitted by a cubic in each tile of 100 km, and checked there.

use std::cell::RefCell;
use std::f64::consts::PI;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::ellipsoid::Ellipsoid;
use super::{Crs, Reprojection};
use crate::error::{Error, Result};
use crate::gdal::quietly;
use crate::runtime::{Lazy, locked};
use ogrcut_kernel::space::{self, Xyz};
use ogrcut_kernel::{Rect, Scale, Xy, segment, winding};

// Lengths are in the projection's own metres.
/// The scale within a square of this side follows a cubic, to about a part in a billion.
const TILE: f64 = 100_000.0;
/// A cubic that misses the scale by more than this share is not used. That happens at the edge of a projection's domain.
const MISFIT: f64 = 2e-8;
/// Where the scale is sampled, in sides from a tile's middle. The cubic holds a little way past the tile.
const NODES: [f64; 4] = [-0.65, -0.27, 0.27, 0.65];
const MAX_TILES: usize = 20_000;
/// Half the width of the cross that the scale is measured by.
const ARM: f64 = 20.0;
/// Across a ring no wider than this, the scale is as good as linear.
const SMALL: f64 = 300.0;
/// A ring no wider than this is measured within one tile.
const WITHIN_A_TILE: f64 = 25_000.0;
/// In a wider ring, an edge is followed in steps of this length, and is taken to be a great circle if it is this short.
const STEP: f64 = 20_000.0;
const UNBENT: f64 = 30.0;

/// What makes a [`Scale`]: the area, the length of a step along x, and how far one along y leans towards it.
type Terms = [f64; 3];

/// The coefficients of a cubic in y, each of which is a cubic in x, in Newton's form.
struct Tile {
    centre: Xy,
    side: f64,
    coefficients: [[[f64; 4]; 4]; 3],
}

impl Tile {
    #[inline]
    fn term(&self, which: usize, point: Xy) -> f64 {
        let [x, y] = segment::step(self.centre, point).map(|offset| offset / self.side);
        let cubic =
            |[a, b, c, d]: [f64; 4], t: f64| a + (t - NODES[0]) * (b + (t - NODES[1]) * (c + (t - NODES[2]) * d));
        cubic(self.coefficients[which].map(|row| cubic(row, x)), y)
    }
}

fn divided_differences(mut values: [f64; 4]) -> [f64; 4] {
    for order in 1..4 {
        for at in (order..4).rev() {
            values[at] = (values[at] - values[at - 1]) / (NODES[at] - NODES[at - order]);
        }
    }
    values
}

type TileKey = (u64, [i64; 2]);

thread_local! {
    static LAST_TILE: RefCell<Option<(TileKey, Option<Arc<Tile>>)>> = const { RefCell::new(None) };
}

pub struct Projected {
    pub to_angles: Reprojection,
    way_back: Lazy<Option<(Reprojection, f64)>>,
    ellipsoid: Ellipsoid,
    /// Metres in one unit.
    unit: f64,
    id: u64,
    tiles: Mutex<HashMap<[i64; 2], Option<Arc<Tile>>>>,
}

impl Projected {
    pub fn new(crs: &Crs, ellipsoid: Ellipsoid) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let base = crs
            .base()
            .ok_or_else(|| Error::Failed(format!("PROJ finds no longitudes and latitudes behind the CRS {crs}")))?;
        Ok(Self {
            to_angles: Reprojection::new(crs, &base)?,
            way_back: Lazy::default(),
            ellipsoid,
            unit: if crs.is_geographic() { crs.unit().to_radians() * ellipsoid.major } else { crs.unit() },
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            tiles: Mutex::default(),
        })
    }

    /// From longitudes and latitudes; and the central meridian, in degrees.
    pub fn way_back(&self) -> Option<&(Reprojection, f64)> {
        let Reprojection { from, to, .. } = &self.to_angles;
        self.way_back.get(|| quietly(|| Some((Reprojection::new(to, from).ok()?, from.central_meridian())))).as_ref()
    }

    /// Turns positions into longitudes and latitudes in radians. False if any has no place on the globe.
    pub fn in_radians(&self, points: &mut [Xy]) -> bool {
        let radians = self.to_angles.to.unit().to_radians();
        let is_placed = self.to_angles.points(points);
        points.as_flattened_mut().iter_mut().for_each(|angle| *angle *= radians);
        is_placed
    }

    /// The scale as PROJ gives it.
    fn measured(&self, [x, y]: Xy) -> Option<Terms> {
        let arm = ARM / self.unit;
        let mut cross = [[x - arm, y], [x + arm, y], [x, y - arm], [x, y + arm]];
        if !self.in_radians(&mut cross) {
            return None;
        }
        let ends = cross.map(|end| self.ellipsoid.in_space(end));
        let [per_x, per_y] = [0, 2].map(|first| space::step(ends[first], ends[first + 1]).map(|m| m / (2.0 * arm)));
        let length = space::length(per_x);
        (length > 0.0).then(|| [space::length(space::cross(per_x, per_y)), length, space::dot(per_x, per_y) / length])
    }

    fn fit_tile(&self, place: [i64; 2]) -> Option<Tile> {
        let side = TILE / self.unit;
        let centre = place.map(|number| (number as f64 + 0.5) * side);
        let mut samples = [[[0.0; 4]; 4]; 3];
        for (row, column) in (0..4).flat_map(|row| (0..4).map(move |column| (row, column))) {
            let terms = self.measured(segment::moved(centre, [NODES[column], NODES[row]], side))?;
            (0..3).for_each(|which| samples[which][row][column] = terms[which]);
        }
        let coefficients = samples.map(|rows| {
            let rows = rows.map(divided_differences);
            let columns = [0, 1, 2, 3].map(|column| divided_differences(rows.map(|row| row[column])));
            [0, 1, 2, 3].map(|row| columns.map(|column| column[row]))
        });
        let tile = Tile { centre, side, coefficients };
        let [area, length, lean] = self.measured(centre)?;
        let misses = |which, wanted: f64, size: f64| (tile.term(which, centre) - wanted).abs() > MISFIT * size;
        (!misses(0, area, area) && !misses(1, length, length) && !misses(2, lean, length)).then_some(tile)
    }

    /// `None` where no cubic fits.
    #[inline]
    fn with_tile<T>(&self, point: Xy, work: impl FnOnce(&Tile) -> T) -> Option<T> {
        let place = point.map(|ordinate| (ordinate * self.unit / TILE).floor() as i64);
        LAST_TILE.with_borrow_mut(|last| {
            if last.as_ref().is_none_or(|(key, _)| *key != (self.id, place)) {
                *last = Some(((self.id, place), self.tile(place)));
            }
            last.as_ref()?.1.as_deref().map(work)
        })
    }

    fn tile(&self, place: [i64; 2]) -> Option<Arc<Tile>> {
        if let Some(known) = locked(&self.tiles).get(&place) {
            return known.clone();
        }
        let tile = self.fit_tile(place).map(Arc::new);
        let mut tiles = locked(&self.tiles);
        if tiles.len() >= MAX_TILES {
            tiles.clear();
        }
        tiles.insert(place, tile.clone());
        tile
    }

    #[inline]
    pub fn scale_at(&self, point: Xy) -> Option<Scale> {
        let fitted = self.with_tile(point, |tile| [0, 1, 2].map(|which| tile.term(which, point)));
        let [area, length, lean] = fitted.or_else(|| self.measured(point))?;
        Some(Scale([[length, 0.0], [lean, area / length]]))
    }

    #[inline]
    pub fn area_scale(&self, point: Xy) -> Option<f64> {
        self.with_tile(point, |tile| tile.term(0, point)).or_else(|| Some(self.measured(point)?[0]))
    }

    /// How many steps of [`super::ellipsoid::mean_along`] an edge takes.
    pub fn steps_along(&self, from: Xy, to: Xy) -> f64 {
        segment::distance(from, to) * self.unit / TILE
    }

    /// The area of a ring, without its sign.
    #[inline]
    pub fn ring_area(&self, ring: &[Xy]) -> Option<f64> {
        let bounds = Rect::around(ring);
        let width = bounds.longest_side() * self.unit;
        let by_tile = |tile: &Tile| if width <= SMALL { by_centroid(tile, ring) } else { by_triangles(tile, ring) };
        let area = (width <= WITHIN_A_TILE).then(|| self.with_tile(bounds.centre(), by_tile)).flatten();
        area.map(f64::abs).or_else(|| self.area_on_sphere(ring))
    }

    /// The ring is followed on a sphere of the same area. Each step's bend is that of a parabola through its middle.
    fn area_on_sphere(&self, ring: &[Xy]) -> Option<f64> {
        const MAX_STEPS: f64 = 4000.0;
        let mut points = vec![ring[0]];
        let mut middles = Vec::new();
        for edge in ring.windows(2) {
            let length = segment::distance(edge[0], edge[1]) * self.unit;
            let steps = (length / STEP).ceil().min(MAX_STEPS);
            for step in (1..=steps as u32).map(f64::from) {
                if length > UNBENT {
                    middles.push(points.len());
                    points.push(segment::along(edge[0], edge[1], (step - 0.5) / steps));
                }
                points.push(segment::along(edge[0], edge[1], step / steps));
            }
        }
        let mut angles = points.clone();
        if !self.in_radians(&mut angles) {
            angles = self.to_angles.within_the_domain(&points)?;
            self.in_radians(&mut angles).then_some(())?;
        }
        let points: Vec<Xyz> = angles.into_iter().map(|point| self.ellipsoid.on_equal_area_sphere(point)).collect();
        let is_vast = Rect::around(ring).longest_side() * self.unit > self.ellipsoid.major;
        let apex = if is_vast { apex_for(&points) } else { points[0] };
        let fan: f64 = points.windows(2).map(|edge| space::triangle_area(apex, edge[0], edge[1])).sum();
        let bends: f64 =
            middles.iter().map(|&at| space::triangle_area(points[at - 1], points[at], points[at + 1])).sum();
        let radius_squared = self.ellipsoid.equal_area_radius_squared();
        let in_plane = winding::signed_area(ring) * self.unit.powi(2) / radius_squared;
        let signed = (fan + bends / 3.0) * in_plane.signum();
        Some(if is_vast { up_to_a_sphere(signed, in_plane.abs()) } else { signed.abs() } * radius_squared)
    }
}

/// A place from which a fan of triangles to `points` is well defined: none of them is near its antipode.
fn apex_for(points: &[Xyz]) -> Xyz {
    let candidates = (0..8).map(|signs| {
        space::unit([0, 1, 2].map(|axis| [0.3, 0.5, 0.8][axis] * if signs >> axis & 1 == 1 { -1.0 } else { 1.0 }))
    });
    let nearest = |apex: Xyz| points.iter().map(|&point| space::dot(apex, point)).fold(1.0, f64::min);
    let scored = candidates.map(|apex| (nearest(apex), apex));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(points[0], |(_, apex)| apex)
}

/// The area on the unit sphere, from one that is right but for whole spheres. The area `in_plane` tells all from nothing.
fn up_to_a_sphere(area: f64, in_plane: f64) -> f64 {
    const SPHERE: f64 = 4.0 * PI;
    let rest = area - (area / SPHERE).round() * SPHERE;
    match rest.abs() < 1e-6 {
        true if in_plane > 1.0 => SPHERE + rest,
        true => rest.abs(),
        false => rest.rem_euclid(SPHERE),
    }
}

/// Each triangle from a ring's first vertex: its signed area, and its other two corners as offsets.
fn fan(ring: &[Xy]) -> impl Iterator<Item = (f64, Xy, Xy)> {
    ring[1..].windows(2).map(|edge| {
        let [a, b] = [segment::step(ring[0], edge[0]), segment::step(ring[0], edge[1])];
        ((a[0] * b[1] - a[1] * b[0]) / 2.0, a, b)
    })
}

#[inline]
fn by_centroid(tile: &Tile, ring: &[Xy]) -> f64 {
    let add = |(sum, moment): (f64, Xy), (area, a, b): (f64, Xy, Xy)| {
        (sum + area, segment::moved(moment, [a[0] + b[0], a[1] + b[1]], area / 3.0))
    };
    let (area, moment) = fan(ring).fold((0.0, [0.0; 2]), add);
    // Rounding can put a hairline's centroid anywhere.
    if area == 0.0 {
        0.0
    } else {
        area * tile.term(0, Rect::around(ring).clamp(segment::moved(ring[0], moment, 1.0 / area)))
    }
}

/// The mean of a quadratic over a triangle is its mean at the middles of the sides.
fn by_triangles(tile: &Tile, ring: &[Xy]) -> f64 {
    let halfway = |offset: Xy| tile.term(0, segment::moved(ring[0], offset, 0.5));
    fan(ring).map(|(area, a, b)| area * (halfway(a) + halfway(b) + halfway([a[0] + b[0], a[1] + b[1]])) / 3.0).sum()
}
