//! GEOS's overlays, checked. On edges that nearly coincide GEOS can give a valid but wholly wrong answer, or none; the
//! topology kernel then gives the right one.

use super::Keep;
use super::common_area::common_area;
use crate::{GeometryError, Indexed, Shape, engine, measure, topology};

/// An area may be off by a hairline, all along the boundary.
fn slack(polygons: &Shape) -> f64 {
    polygons.bounds().hairline() * measure::perimeter(polygons)
}

/// The flat polygons of `feature` on one side of `mask`. Both are valid polygons.
pub fn clip(feature: &Shape, mask: &Shape, keep: Keep) -> Result<Shape, GeometryError> {
    if mask.is_empty() {
        return Ok(if keep == Keep::Inside { Shape::default() } else { feature.flat() });
    }
    let common = common_area(&Indexed::of(feature), &Indexed::of(mask));
    let (answer, area) = match keep {
        Keep::Inside => (engine::intersection(feature, mask), common),
        Keep::Outside => (engine::difference(feature, mask), measure::area(feature) - common),
    };
    match answer {
        Ok(pieces) if (measure::area(&pieces) - area).abs() <= slack(feature) + slack(mask) => Ok(pieces),
        _ if keep == Keep::Inside => topology::region(&[feature, mask], |cover| cover == [0, 1]),
        _ => topology::region(&[feature, mask], |cover| cover == [0]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::shape;

    #[test]
    fn a_corner_one_ulp_from_the_mask_s_loses_nothing() {
        // The fault depends on the last digits, which are those of libgeos/geos#1354.
        let ward = shape(
            "POLYGON ((127.74283932445364 -13.587090929970145, 43.44048377114247 -7.28462320799008, \
             54.329847263553376 63.37854389007508, 54.61818554266568 63.33040101339976, \
             135.62637080265046 53.862076963892896, 127.74283932445364 -13.587090929970145))",
        );
        let zone = shape(
            "POLYGON ((79.57006468414316 227.16715306136757, 43.44048377114246 -7.28462320799008, \
             127.74283932445364 -13.587090929970145, 154.99848808655608 219.60419326741248, \
             79.57006468414316 227.16715306136757))",
        );
        let [inside, outside] =
            [Keep::Inside, Keep::Outside].map(|keep| measure::area(&clip(&ward, &zone, keep).unwrap()));
        assert!((inside - 5_791.468_822).abs() < 1e-5 && outside < 1e-9, "{inside} {outside}");
    }
}
