//! The box around a row group's geometry, from Parquet's statistics.

use parquet::file::metadata::RowGroupMetaData;
use parquet::file::statistics::Statistics;

use crate::geom::Rect;
use crate::io::table::geo_metadata::Geo;

/// `None` for sides that make no box, as those of one across the antimeridian do not.
pub fn checked(sides: [f64; 4]) -> Option<Rect> {
    let [xmin, ymin, xmax, ymax] = sides;
    let bounds = Rect::from_sides(sides);
    // Some writers round to single precision, and not outwards; and a number in JSON is not read to its last digit.
    (xmin <= xmax && ymin <= ymax).then(|| bounds.grown(bounds.rounding() / f64::EPSILON * f64::from(f32::EPSILON)))
}

/// From the covering column of GeoParquet 1.1, or else from the statistics of Parquet's own geometry type.
pub fn of_group(group: &RowGroupMetaData, geo: &Geo, column: &str) -> Option<Rect> {
    let at = |path: &[String]| group.columns().iter().find(|chunk| chunk.column_path().parts() == path);
    let side = |name: &str| match (at(&geo.covering_of(column, name)?)?.statistics()?, name.ends_with("min")) {
        (Statistics::Double(range), is_least) => if is_least { range.min_opt() } else { range.max_opt() }.copied(),
        (Statistics::Float(range), is_least) => {
            if is_least { range.min_opt() } else { range.max_opt() }.map(|&it| it.into())
        }
        _ => None,
    };
    let covering = || Some([side("xmin")?, side("ymin")?, side("xmax")?, side("ymax")?]);
    let own = || {
        let bounds = at(&[column.into()])?.geo_statistics()?.bounding_box()?;
        Some([bounds.get_xmin(), bounds.get_ymin(), bounds.get_xmax(), bounds.get_ymax()])
    };
    checked(covering().or_else(own)?)
}
