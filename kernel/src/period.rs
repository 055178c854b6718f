//! Longitude repeats every 360°, so a place has coordinates in every period. This says which period a layer uses, and
//! moves shapes and boxes between periods.

use super::{Rect, Shape};

/// World layers often pass 180° by rounding. Up to this share of a turn, about 4 cm, is taken for that.
pub const OVERSHOOT: f64 = 1e-9;

/// The width of the world, in a geographic CRS's units.
#[derive(Clone, Copy, Debug)]
pub struct LongitudePeriod(pub f64);

impl LongitudePeriod {
    /// The shifts along x to the turns on which data is met: its own, and the one on each side.
    pub fn shifts(self) -> [f64; 3] {
        [0.0, -self.0, self.0]
    }

    /// The same ground as a box, a turn to the west and to the east. Of a box that keeps within ±180°, only what is past that.
    pub fn copies_of(self, bounds: Rect) -> Vec<Rect> {
        let [mut west, mut east] = [-self.0, self.0].map(|shift| bounds.shifted(shift));
        if bounds.max[0].max(-bounds.min[0]) <= self.0 / 2.0 {
            let past_the_side = (0.5 + OVERSHOOT) * self.0;
            (west.max[0], east.min[0]) = (west.max[0].min(-past_the_side), east.min[0].max(past_the_side));
        }
        [west, east].into_iter().filter(|copy| self.is_on_globe(&bounds) && !copy.is_empty()).collect()
    }

    /// All longitudes and latitudes, as a layer of those `bounds` counts them: from -180°, from 0, or about its own middle.
    pub fn world_of(self, bounds: &Rect) -> Rect {
        let from = |west: f64| Rect::from_sides([west, -self.0 / 4.0, west + self.0, self.0 / 4.0]);
        let holds = |&west: &f64| {
            west <= bounds.min[0] + OVERSHOOT * self.0 && bounds.max[0] - OVERSHOOT * self.0 <= west + self.0
        };
        from([-self.0 / 2.0, 0.0].into_iter().find(holds).unwrap_or(bounds.centre()[0] - self.0 / 2.0))
    }

    /// Whether a box can be on the globe. Planar data is often labelled as degrees, and must not wrap.
    pub fn is_on_globe(self, bounds: &Rect) -> bool {
        Rect { min: [-1.5 * self.0, -0.26 * self.0], max: [1.5 * self.0, 0.26 * self.0] }.covers(bounds)
    }

    /// Whether `layer`, on another turn than its own, has more than an edge in common with `near`.
    pub fn bring_together(self, layer: &Rect, near: &Rect) -> bool {
        let [west, east] = [layer.min[0] + OVERSHOOT * self.0, layer.max[0] - OVERSHOOT * self.0];
        let overlaps = |&shift: &f64| west + shift < near.max[0] && near.min[0] < east + shift;
        self.shifts()[1..].iter().any(overlaps) && self.is_on_globe(layer) && self.is_on_globe(near)
    }

    /// The shift that brings the longitude `x` nearest to `target`.
    pub fn shift_towards(self, x: f64, target: f64) -> f64 {
        ((target - x) / self.0).round() * self.0
    }

    /// A shape whose parts lie on both sides of the antimeridian, with those in the west moved a turn east. Its longitudes then leave
    /// out the widest stretch that it has no part in. `None` if they do already.
    pub fn unwrapped(self, shape: &Shape) -> Option<Shape> {
        let mut spans: Vec<Rect> = shape.parts().map(|part| shape.part_bounds(part)).collect();
        spans.sort_by(|a, b| a.min[0].total_cmp(&b.min[0]));
        let (mut widest, mut cut, mut reached) = (self.0 - shape.bounds().width(), None, spans.first()?.max[0]);
        for span in &spans {
            if span.min[0] - reached > widest.max(0.0) {
                (widest, cut) = (span.min[0] - reached, Some(span.min[0]));
            }
            reached = reached.max(span.max[0]);
        }
        let (cut, mut moved) = (cut?, shape.clone());
        moved.xy.iter_mut().filter(|vertex| vertex[0] < cut).for_each(|vertex| vertex[0] += self.0);
        Some(moved)
    }

    /// The shifts to other turns that make `near` meet `layer`, if only at an edge.
    pub fn shifts_to_meet(self, layer: Rect, near: Rect) -> impl Iterator<Item = f64> {
        let meets = move |&shift: &f64| layer.meets(&near.shifted(shift));
        [-self.0, self.0].into_iter().filter(meets).filter(move |_| self.is_on_globe(&layer) && self.is_on_globe(&near))
    }

    /// A shape on all three turns. The copies may touch or overlap.
    pub fn repeated(self, shape: &Shape) -> Shape {
        let mut all = Shape::with_dims(shape.dims);
        self.shifts().into_iter().for_each(|shift| all.append(&shape.shifted(shift)));
        all
    }
}
