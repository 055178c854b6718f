//! A column of geometry, however it is stored, read row by row into a [`Shape`].

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, BinaryViewArray, StringArray};
use arrow_schema::DataType;

use super::native::NativeColumn;
use crate::error::{Cause, Fallible};
use crate::gdal::spatial;
use ogrcut_kernel::wkb::{self, WkbError};
use ogrcut_kernel::{BaseType, Dims, Form, Kind, Shape};

#[derive(Clone)]
pub enum GeometryColumn {
    /// WKB, or text kept as bytes.
    Bytes(BinaryArray),
    /// The same, still in the pages that they were read from.
    Views(BinaryViewArray),
    /// WKT or hex WKB.
    Text(StringArray),
    Native(ArrayRef, Box<NativeColumn>),
    /// Points, from a column of x and one of y.
    Points(Box<[StringArray; 2]>),
}

/// What a row held.
#[derive(Debug, PartialEq, Eq)]
pub enum Decoded {
    Null,
    Shape,
    /// Curves, now straight edges.
    Linearized,
    Unreadable(String),
}

fn cast(array: &ArrayRef, to: &DataType) -> Fallible<ArrayRef> {
    arrow_cast::cast(array, to).map_err(Cause::from)
}

impl GeometryColumn {
    /// `native` is the base type of a native encoding.
    pub fn new(array: &ArrayRef, native: Option<BaseType>) -> Fallible<Self> {
        use DataType::{Binary, BinaryView, Dictionary, LargeBinary, LargeUtf8, Null, Utf8, Utf8View};
        if let Some(base) = native {
            return Ok(Self::Native(array.clone(), Box::new(NativeColumn::new(array, base)?)));
        }
        match array.data_type() {
            BinaryView => Ok(Self::Views(array.as_binary_view().clone())),
            Binary | LargeBinary | Null => Ok(Self::Bytes(cast(array, &Binary)?.as_binary().clone())),
            Utf8 | LargeUtf8 | Utf8View => Ok(Self::Text(cast(array, &Utf8)?.as_string().clone())),
            Dictionary(_, values) => Self::new(&cast(array, values)?, None),
            other => Err(format!(
                "its geometry column holds {other}, not WKB, WKT or a GeoArrow type from point to multipolygon"
            )
            .into()),
        }
    }

    pub fn points(x: &ArrayRef, y: &ArrayRef) -> Fallible<Self> {
        // Text takes numbers of every type without loss, and lets a bad value be quoted.
        let text = |array| cast(array, &DataType::Utf8).map(|text| text.as_string().clone());
        Ok(Self::Points(Box::new([text(x)?, text(y)?])))
    }

    pub fn read(&self, row: usize, shape: &mut Shape) -> Decoded {
        match self {
            Self::Bytes(column) if column.is_valid(row) => from_bytes(column.value(row), shape),
            Self::Views(column) if column.is_valid(row) => from_bytes(column.value(row), shape),
            Self::Text(column) if column.is_valid(row) => from_text(column.value(row), shape),
            Self::Native(column, native) if column.is_valid(row) => {
                native.read(row, shape);
                Decoded::Shape
            }
            Self::Points(columns) => from_ordinates(
                columns.each_ref().map(|column| if column.is_valid(row) { column.value(row).trim() } else { "" }),
                shape,
            ),
            _ => Decoded::Null,
        }
    }
}

fn from_bytes(bytes: &[u8], shape: &mut Shape) -> Decoded {
    match (!matches!(bytes, [0 | 1, ..])).then(|| str::from_utf8(bytes)) {
        Some(Ok(text)) => from_text(text, shape),
        _ => from_wkb(bytes, shape),
    }
}

fn from_wkb(bytes: &[u8], shape: &mut Shape) -> Decoded {
    match wkb::read(bytes, shape) {
        Ok(()) => Decoded::Shape,
        Err(WkbError::Curved) => spatial::linearize(bytes)
            .and_then(|straight| wkb::read(&straight, shape).map_err(Cause::from))
            .map_or_else(|cause| Decoded::Unreadable(cause.to_string()), |()| Decoded::Linearized),
        Err(error) => Decoded::Unreadable(error.to_string()),
    }
}

/// Whether a cell is blank, or holds what R, a spreadsheet or a database writes for no value.
fn is_missing(text: &str) -> bool {
    ["", "NA", "N/A", "#N/A", "NULL", "\\N"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

fn from_text(text: &str, shape: &mut Shape) -> Decoded {
    let text = text.trim();
    if is_missing(text) {
        return Decoded::Null;
    }
    // PostGIS puts `\x` before bytes, and `SRID=4326;` before text.
    let wkt = text
        .split_once(';')
        .filter(|(srid, _)| srid.to_ascii_uppercase().starts_with("SRID="))
        .map_or(text, |(_, wkt)| wkt);
    let digits = text.strip_prefix("\\x").or(text.strip_prefix("0x")).unwrap_or(text);
    let bytes = if digits.starts_with('0') { hex::decode(digits).ok() } else { spatial::wkt_to_wkb(wkt) };
    match bytes {
        Some(bytes) => from_wkb(&bytes, shape),
        None => Decoded::Unreadable(format!("{:?} is not WKT or hex WKB", text.chars().take(60).collect::<String>())),
    }
}

fn from_ordinates(texts: [&str; 2], shape: &mut Shape) -> Decoded {
    // No coordinate in degrees has thousands, so a lone comma is a decimal one.
    let number = |text: &str| {
        text.parse().ok().or_else(|| text.replacen(',', ".", 1).parse().ok().filter(|_| !could_be_thousands(text)))
    };
    match texts.map(number) {
        _ if texts.into_iter().all(is_missing) => Decoded::Null,
        [Some(x), Some(y)] => {
            shape.reset(Dims::default());
            shape.form = Form::Single;
            shape.push_path(&[[x, y]]);
            shape.end_part(Kind::Point);
            Decoded::Shape
        }
        _ => Decoded::Unreadable(format!("{:?} and {:?} are not two plain numbers", texts[0], texts[1])),
    }
}

/// `512,300` may be 512.3 or 512300; `12,300` is a longitude.
fn could_be_thousands(text: &str) -> bool {
    text.split_once(',')
        .is_some_and(|(whole, rest)| rest.len() == 3 && whole.parse::<f64>().is_ok_and(|whole| whole.abs() > 360.0))
}
