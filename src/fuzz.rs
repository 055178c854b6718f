//! Entry points for the fuzz targets in `tests/fuzz`. They exist only in a fuzzing build.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, StringArray};
use arrow_schema::{DataType, Field, Schema};

use crate::commands::manifest;
use crate::io::names;
use crate::io::table::column::{Decoded, GeometryColumn};
use crate::io::table::geo_metadata::Geo;
use crate::io::table::native;
use ogrcut_kernel::topology::{self, Growth, OverlapRule, StitchRules};
use ogrcut_kernel::{BaseType, Kind, Rect, Shape, Tolerance, measure, valid, wkb};

/// WKB, hex WKB or WKT. What is read must write and read back the same, as WKB and as a native column.
pub fn geometry(bytes: &[u8]) {
    let mut shape = Shape::default();
    let mut again = Shape::default();
    let value = GeometryColumn::Bytes(BinaryArray::from_iter_values([bytes])).read(0, &mut shape);
    if !matches!(value, Decoded::Shape | Decoded::Linearized) || shape.is_empty() {
        return;
    }
    let mut written = Vec::new();
    let own_type = wkb::write(&shape, shape.parts(), shape.form, &mut written);
    assert_eq!(wkb::from_bytes(&written).map(|read| wkb::to_bytes(&read)).as_ref(), Ok(&written));
    if !shape.xy.as_flattened().iter().all(|ordinate| ordinate.abs() <= 1e100) {
        return;
    }
    if own_type.base != BaseType::GeometryCollection {
        let column = native::encode(&BinaryArray::from_iter_values([&written]), own_type).expect("a native column");
        GeometryColumn::new(&column, Some(own_type.base)).expect("our own layout").read(0, &mut again);
        assert_eq!(wkb::to_bytes(&again), written);
    }
    if let Ok(Some(_)) = valid::problem(&shape) {
        drop(valid::repair(&shape));
    }
}

/// The text as a manifest, GeoParquet metadata, a dataset's name and a pair of ordinates.
pub fn text(text: &str) {
    drop(manifest::parse(text, "manifest", &["bands", "key"]));
    if let Ok(geo) = Geo::of(
        &Schema::empty().with_metadata(std::collections::HashMap::from([("geo".to_string(), text.to_string())])),
    ) {
        let column = Field::new(&geo.primary_column, DataType::Binary, true);
        let _read = (geo.declared_types(), geo.is_covering(&column), geo.apply(column));
    }
    let _read = (names::without_password(text), names::extension(text), names::is_database(text));
    let [x, y] = <[&str; 2]>::from(text.split_once(';').unwrap_or_default())
        .map(|cell| Arc::new(StringArray::from(vec![cell])) as ArrayRef);
    GeometryColumn::points(&x, &y).expect("text columns").read(0, &mut Shape::default());
}

/// Polygons on a small lattice, each ordinate perhaps moved by a few units in the last place. Stitching and extending
/// must succeed, and leave nothing for a check to find.
pub fn topology(bytes: &[u8]) {
    let Some((&[snap, gap_width], rest)) = bytes.split_first_chunk() else { return };
    let ordinate = |byte: u8| (100.1 + f64::from(byte & 15) * 0.7) * (1.0 + f64::from(byte >> 5) * f64::EPSILON);
    let mut shapes = Vec::new();
    for ring in rest.split(|&byte| byte == u8::MAX).take(12) {
        let mut shape = Shape::default();
        shape.xy.extend(ring.as_chunks::<2>().0.iter().take(12).map(|pair| pair.map(ordinate)));
        shape.end_path();
        shape.end_part(Kind::Polygon);
        shapes.extend(
            valid::repair(&shape).ok().filter(|shape| !shape.is_empty() && matches!(valid::problem(shape), Ok(None))),
        );
    }
    let mut shapes: Vec<Cow<Shape>> = shapes.into_iter().map(Cow::Owned).collect();
    let [snap, gap_width] =
        [snap, gap_width].map(|choice| Tolerance::in_plane([0.0, 1e-13, 1e-3, 0.5][usize::from(choice % 4)]));
    let overlaps = OverlapRule::LongestBorder;
    let rules = StitchRules { snap, gap_width, keeps_lakes: false, geodesy: None, overlaps, tolerance: 1e-3 };
    let extent = Rect::from_sides([90.0, 90.0, 120.0, 120.0]);
    let growth = Growth { extent, distance: None, globe: None, scale: None, precision: [0.05; 2] };
    topology::extend(&mut shapes, &[], &rules, &growth).expect("a coverage");
    let exact = StitchRules { snap: Tolerance::NONE, gap_width: Tolerance::NONE, ..rules };
    assert!(topology::inspect(&shapes, &[], &exact, false).expect("a check").is_empty(), "a defect is left");
    let area: f64 = shapes.iter().map(|shape| measure::area(shape)).sum();
    assert!(area == 0.0 || (area - 900.0).abs() < 1e-6, "the extent is not filled");
}
