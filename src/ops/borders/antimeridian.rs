//! The borders of a layer in longitude and latitude that run along the sides of the world.
//!
//! The two sides are one meridian. Where both have land, their edges are the border between those features, or no border at all
//! within one feature. An edge along a pole is a point.

use crate::crs::Crs;
use crate::error::Result;
use crate::layer::Layer;
use ogrcut_kernel::{Rect, Xy, segment};

pub struct Antimeridian {
    world: Rect,
    touching: f64,
    /// For the west side and the east, the stretches of latitude that features have there, with their rows; from south to north.
    land: [Vec<([f64; 2], usize)>; 2],
}

impl Antimeridian {
    /// `None` unless the layer, which is a coverage, is in longitude and latitude.
    pub fn of(layer: &Layer) -> Result<Option<Self>> {
        let bounds = layer.geometries.bounds();
        let Some(period) = layer.crs.as_ref().and_then(Crs::period).filter(|period| period.is_on_globe(&bounds)) else {
            return Ok(None);
        };
        let mut this = Self { world: period.world_of(&bounds), touching: layer.touching(), land: Default::default() };
        for row in layer
            .geometries
            .in_spatial_order()
            .filter(|&row| this.touches(&layer.geometries.boxes[row]))
            .collect::<Vec<_>>()
        {
            let shape = layer.geometries.shapes.get(row)?;
            for &[a, b] in shape.paths().flat_map(|ring| shape.path(ring).array_windows()) {
                if let Some(side) = this.side_of(a, b) {
                    this.land[side].push((segment::sorted(a[1], b[1]).into(), row));
                }
            }
        }
        this.land.iter_mut().for_each(|land| land.sort_by(|a, b| a.0[0].total_cmp(&b.0[0])));
        Ok(Some(this))
    }

    /// Whether a box reaches a side of the world, or a pole.
    pub fn touches(&self, bounds: &Rect) -> bool {
        !self.world.grown(-2.0 * self.touching).covers(bounds)
    }

    fn side_of(&self, a: Xy, b: Xy) -> Option<usize> {
        let is_on = |side: &f64| [a, b].iter().all(|end| (end[0] - side).abs() <= self.touching);
        [self.world.min[0], self.world.max[0]].iter().position(is_on).filter(|_| a[1] != b[1])
    }

    /// Passes on, in order, the stretches of an outer edge, each with the row of any feature that lies across the antimeridian.
    pub fn divide(&self, [a, b]: [Xy; 2], mut visit: impl FnMut([Xy; 2], Option<usize>)) {
        if a[1].abs().min(b[1].abs()) >= self.world.max[1] - self.touching && a[1] * b[1] > 0.0 {
            return;
        }
        let Some(side) = self.side_of(a, b) else { return visit([a, b], None) };
        let ((south, north), across) = (segment::sorted(a[1], b[1]), &self.land[1 - side]);
        let (mut stretches, mut reached) = (Vec::new(), south);
        let first = across.partition_point(|([_, top], _)| *top <= south + self.touching);
        for &([bottom, top], row) in
            across[first..].iter().take_while(|([bottom, _], _)| *bottom < north - self.touching)
        {
            if bottom > reached + self.touching {
                stretches.push(([reached, bottom], None));
                reached = bottom;
            }
            let end = if top < north - self.touching { top } else { north };
            stretches.push(([std::mem::replace(&mut reached, end), end], Some(row)));
        }
        stretches.extend((reached < north).then_some(([reached, north], None)));
        if a[1] > b[1] {
            stretches.reverse();
            stretches.iter_mut().for_each(|(latitudes, _)| latitudes.reverse());
        }
        for (latitudes, row) in stretches {
            visit(latitudes.map(|y| if y == b[1] { b } else { [a[0], y] }), row);
        }
    }
}
