//! What a source is shared by, other than its size.

use crate::crs::Geodesy;
use crate::error::Result;
use crate::layer::IndexedLayer;
use ogrcut_kernel::clip::borderline::along_boundary;
use ogrcut_kernel::clip::{Keep, overlay};
use ogrcut_kernel::relate::{Relation, relate};
use ogrcut_kernel::{Form, Metric};
use ogrcut_kernel::{Indexed, Kind, Shape};

/// Gives the weight of a source feature, or of a piece of one.
pub type Weigher = Box<dyn Fn(&Shape) -> Result<f64> + Send + Sync>;

/// The area, length or count of what a `layer` has within a shape's polygons. What lies on their outline is shared with
/// the other side, so the weights of pieces add up to that of their whole.
pub fn size_within(shape: &Shape, layer: &IndexedLayer, geodesy: &Geodesy) -> Result<f64> {
    if !shape.has(Kind::Polygon) {
        return Ok(0.0);
    }
    let polygons = Indexed::owning(shape.polygons());
    let hairline = polygons.bounds().hairline();
    let (near, mut sum) = (polygons.bounds().grown(hairline), 0.0);
    for (_, feature) in layer.around_or_touching(&near)? {
        let own = &*feature.shape;
        sum += match own.top_kind() {
            None => 0.0,
            Some(Kind::Point) => feature
                .paths_near(&near)
                .into_iter()
                .map(|point| polygons.interior_share(own.path(point)[0], hairline))
                .sum(),
            Some(Kind::Line) => {
                let inside = overlay::clip_points_and_lines(&feature, &[&polygons], Keep::Inside);
                let lines = || inside.parts_of(Kind::Line).map(|part| inside.outline(part));
                let on_outline = lines().flat_map(|line| along_boundary(line, &polygons, hairline));
                lines().map(|line| geodesy.length_along(line)).sum::<f64>()
                    - on_outline.map(|stretch| geodesy.length_along(&stretch)).sum::<f64>() / 2.0
            }
            // Only the one that is clipped is read whole, so that is the one of fewer vertices.
            Some(Kind::Polygon) if own.xy.len() > shape.xy.len() && own.form != Form::Collection => {
                area_within(&polygons, &feature, geodesy)?
            }
            Some(Kind::Polygon) => area_within(&feature, &polygons, geodesy)?,
        };
    }
    Ok(sum)
}

fn area_within(polygons: &Indexed, limit: &Indexed, geodesy: &Geodesy) -> Result<f64> {
    Ok(match relate(&polygons.shape, polygons.bounds(), limit) {
        Relation::Outside => 0.0,
        Relation::Inside => geodesy.area_of(&polygons.shape),
        _ => geodesy.area_of(&overlay::clip_polygons(polygons, &[limit], Keep::Inside)?),
    })
}
