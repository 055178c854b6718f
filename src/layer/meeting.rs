//! The overlay features that one feature meets, and what they leave of it.

use super::IndexedLayer;
use crate::error::Result;
use crate::geom::clip::overlay;
use crate::geom::clip::subject::Subject;
use crate::geom::relate::Relation;
use crate::geom::{Fault, Indexed, Shape};

/// An overlay feature that overlaps or touches a feature.
pub struct MetFeature<'a> {
    pub number: usize,
    pub polygons: &'a Indexed<'static>,
    /// Whether all of the feature is within it.
    pub holds_it: bool,
}

impl IndexedLayer {
    /// By ascending FID, and on any turn of the globe.
    pub fn met_by(&self, subject: &Subject) -> Result<Vec<MetFeature<'_>>> {
        let met =
            self.around(&subject.bounds)?.into_iter().filter_map(|(number, polygons)| match subject.relate(polygons) {
                Relation::Outside => None,
                relation => Some(MetFeature { number, polygons, holds_it: relation == Relation::Inside }),
            });
        Ok(met.collect())
    }
}

/// What the overlay features that a feature has `met` leave of it.
pub fn rest_of(feature: &Shape, met: &[MetFeature]) -> Result<Shape, Fault> {
    if met.is_empty() {
        Ok(feature.clone())
    } else if met.iter().any(|met| met.holds_it) {
        Ok(Shape::default())
    } else {
        overlay::rest(feature, &met.iter().map(|met| met.polygons).collect::<Vec<_>>())
    }
}
