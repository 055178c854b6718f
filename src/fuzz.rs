//! Entry points for the fuzz targets in `tests/fuzz`. They exist only in a fuzzing build.

use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, StringArray};
use arrow_schema::Schema;

use crate::commands::manifest;
use crate::geom::{BaseType, Shape, valid, wkb};
use crate::io::names;
use crate::io::table::column::{Decoded, GeometryColumn};
use crate::io::table::geo_metadata::Geo;
use crate::io::table::native;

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
        let _read = (geo.declared_types(), geo.covering(&geo.primary_column));
    }
    let _read = (names::without_password(text), names::extension(text), names::is_database(text));
    let [x, y] = <[&str; 2]>::from(text.split_once(';').unwrap_or_default())
        .map(|cell| Arc::new(StringArray::from(vec![cell])) as ArrayRef);
    GeometryColumn::points(&x, &y).expect("text columns").read(0, &mut Shape::default());
}
