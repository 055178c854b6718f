//! What a source is shared by, other than its size.

use crate::crs::Ground;
use crate::error::Result;
use crate::geom::clip::{Keep, overlay};
use crate::geom::relate::{Relation, relate};
use crate::geom::{Indexed, Kind, Location, Shape};
use crate::layer::IndexedLayer;

/// Gives the weight of a source feature, or of a piece of one.
pub type Weigher = Box<dyn Fn(&Shape) -> Result<f64> + Send + Sync>;

/// The area, length or count of what a `layer` has within a shape's polygons. A point on their outline counts for half.
pub fn size_within(shape: &Shape, layer: &IndexedLayer, ground: &Ground) -> Result<f64> {
    let polygons = Indexed::owning(shape.polygons());
    let mut sum = 0.0;
    for (_, feature) in layer.around(polygons.bounds())? {
        let own = &*feature.shape;
        if own.top_kind() == Some(Kind::Point) {
            let share = |&point| match polygons.locate(point) {
                Location::Inside => 1.0,
                Location::Boundary => 0.5,
                Location::Outside => 0.0,
            };
            sum += own.xy.iter().map(share).sum::<f64>();
        } else if !own.is_empty() {
            sum += match relate(own, feature.bounds(), &polygons) {
                Relation::Outside => 0.0,
                Relation::Inside => ground.top_size(own).1,
                _ => ground.top_size(&overlay::clip(&Indexed::of(own), &[&polygons], Keep::Inside)?).1,
            };
        }
    }
    Ok(sum)
}
