//! The box around a row group's geometry, from Parquet's statistics.
//!
//! A box lets a run pass over rows, so there is one only where the statistics show that it holds them all. The `bbox` of a file's
//! GeoParquet metadata never does: tools that regroup a table copy it unchanged into files of other rows.

use parquet::file::metadata::RowGroupMetaData;
use parquet::file::statistics::Statistics;

use crate::io::table::geo_metadata::Geo;
use ogrcut_kernel::Rect;

/// A box across the antimeridian has an xmin above its xmax, by at least this many degrees unless it is over 270° wide.
const WRAPPED: f64 = 90.0;

/// `None` for sides that make no box, as those of one across the antimeridian do not.
fn checked(sides: [f64; 4]) -> Option<Rect> {
    let [xmin, ymin, xmax, ymax] = sides;
    let bounds = Rect::from_sides(sides);
    // Some writers round to single precision, and not outwards.
    (xmin <= xmax && ymin <= ymax).then(|| bounds.grown(bounds.rounding() / f64::EPSILON * f64::from(f32::EPSILON)))
}

/// From the covering column of GeoParquet 1.1, or else from the statistics of Parquet's own geometry type.
pub fn of_group(group: &RowGroupMetaData, geo: &Geo, column: &str) -> Option<Rect> {
    let at = |path: &[String]| group.columns().iter().find(|chunk| chunk.column_path().parts() == path);
    let geometry = at(&[column.into()]);
    let null_geometries = geometry.and_then(|chunk| chunk.statistics()?.null_count_opt()).unwrap_or(0);
    // The least and the greatest value of one side. They say nothing of a geometry whose box is null.
    let range = |side: &str| -> Option<[f64; 2]> {
        let statistics = at(&geo.covering_of(column, side)?)?.statistics()?;
        match statistics {
            _ if statistics.null_count_opt()? > null_geometries => None,
            Statistics::Double(range) => Some([*range.min_opt()?, *range.max_opt()?]),
            Statistics::Float(range) => Some([*range.min_opt()?, *range.max_opt()?].map(f64::from)),
            _ => None,
        }
    };
    let covering = || {
        let [xmin, ymin, xmax, ymax] = [range("xmin")?, range("ymin")?, range("xmax")?, range("ymax")?];
        let are_longitudes = [xmin, xmax].as_flattened().iter().all(|x| x.abs() <= 360.0);
        let may_wrap = xmin[0] > xmax[0] || xmin[1] > xmax[1] || (are_longitudes && xmin[1] - xmax[0] >= WRAPPED);
        let [west, east] = if may_wrap {
            [xmin[0].min(xmax[0]).min(-180.0), xmin[1].max(xmax[1]).max(180.0)]
        } else {
            [xmin[0], xmax[1]]
        };
        Some([west, ymin[0], east, ymax[1]])
    };
    let own = || {
        let bounds = geometry?.geo_statistics()?.bounding_box()?;
        Some([bounds.get_xmin(), bounds.get_ymin(), bounds.get_xmax(), bounds.get_ymax()])
    };
    checked(own().or_else(covering)?)
}
