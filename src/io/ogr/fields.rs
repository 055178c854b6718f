//! Arrow columns as OGR fields. What a format cannot hold is written as nearly as it can be, with a warning.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema};
use gdal::{Driver, Metadata};
use gdal_sys::OGRFieldSubType::{OFSTBoolean, OFSTFloat32, OFSTInt16, OFSTJSON, OFSTNone};
use gdal_sys::OGRFieldType::{
    OFTBinary, OFTDate, OFTDateTime, OFTInteger, OFTInteger64, OFTInteger64List, OFTIntegerList, OFTReal, OFTRealList,
    OFTString, OFTStringList, OFTTime,
};

use super::limits::{Limit, limits_of};
use super::periods;
use super::values::{self, Prepared, PreparedColumn};
use crate::error::{Fallible, listed, within};
use crate::gdal::vector::{FieldDefinition, OgrLayer};
use crate::io::table::geo_metadata::EXTENSION_NAME;
use crate::io::table::schema::{self, JSON_EXTENSION, MIXED_ZONES};
use crate::runtime::locked;

/// The digits that a double holds for certain.
const EXACT_DIGITS: u8 = 15;
/// The bytes of a name in a Shapefile.
const DBF_NAME_BYTES: usize = 10;

/// The field types that a format has.
pub struct Support {
    /// Empty for the layer in memory that a condition is tried on.
    driver: String,
    /// As GDAL names them; `None` for all.
    types: Option<String>,
    limits: &'static [Limit],
    /// Whether 64-bit integers must go into fields of real numbers.
    lacks_big_integers: bool,
}

impl Support {
    pub fn of(driver: &Driver, extension: &str) -> Self {
        let name = driver.short_name();
        let types = driver.metadata_item("DMD_CREATIONFIELDDATATYPES", "");
        // One accepts a date-time and keeps the date alone, and the other gives bytes back as text.
        let types = match name.as_str() {
            "ESRI Shapefile" => types.map(|types| types.replace("DateTime", "")),
            "ODS" => types.map(|types| types.replace("Binary", "")),
            _ => types,
        };
        // Other drivers that list no 64-bit integer still take one.
        let lacks_big_integers = match name.as_str() {
            "MapInfo File" => types.as_ref().is_some_and(|types| !types.contains("Integer64")),
            "OpenFileGDB" => driver
                .metadata_item("DS_LAYER_CREATIONOPTIONLIST", "")
                .is_some_and(|known| !known.contains("TARGET_ARCGIS_VERSION")),
            _ => false,
        };
        Self { limits: limits_of(&name, extension), driver: name, types, lacks_big_integers }
    }

    pub fn for_queries() -> Self {
        Self { driver: String::new(), types: None, limits: &[], lacks_big_integers: false }
    }

    fn is_for_queries(&self) -> bool {
        self.driver.is_empty()
    }

    fn has(&self, kind: u32) -> bool {
        let name = gdal::vector::field_type_to_name(kind);
        self.types.as_ref().is_none_or(|types| types.split(' ').any(|known| known == name))
    }

    /// The name to ask the driver for, for column `at` after fields of the names that are `taken`.
    fn name_for(&self, schema: &Schema, at: usize, taken: &[FieldDefinition]) -> String {
        let column = schema.field(at);
        let name = column.name();
        if self.driver == "ESRI Shapefile" && !name.is_ascii() {
            // The driver would cut it in the middle of a letter.
            let with = |suffix: String| {
                format!("{}{suffix}", &name[..name.floor_char_boundary(DBF_NAME_BYTES - suffix.len())])
            };
            let mut tries = [String::new()].into_iter().chain((1..).map(|number| format!("_{number}"))).map(with);
            return tries
                .find(|name| !taken.iter().any(|field| field.name.eq_ignore_ascii_case(name)))
                .unwrap_or_default();
        }
        let clashes =
            !self.is_for_queries() && schema::names(schema).take(at).any(|other| other.eq_ignore_ascii_case(name));
        let is_misread = self.driver == "LIBKML" && is_misread_by_kml(column);
        if clashes || is_misread { schema::free_name(name, schema::names(schema)) } else { name.clone() }
    }
}

/// Whether KML would take a column for a setting of its own, as it would `heading`, and the column is not of that type.
fn is_misread_by_kml(column: &Field) -> bool {
    match column.name().to_lowercase().as_str() {
        "timestamp" | "begin" | "end" => !matches!(column.data_type(), DataType::Timestamp(..)),
        "tessellate" | "extrude" | "visibility" | "draworder" => *column.data_type() != DataType::Int32,
        _ => false,
    }
}

/// The OGR type and subtype that hold a column exactly, if any does.
#[allow(non_upper_case_globals, reason = "GDAL's names")]
fn ogr_type(data_type: &DataType, exact: bool) -> Option<(u32, u32)> {
    use DataType::*;
    Some(match data_type {
        Boolean => (OFTInteger, OFSTBoolean),
        Int8 | UInt8 | Int16 => (OFTInteger, OFSTInt16),
        UInt16 | Int32 => (OFTInteger, OFSTNone),
        UInt32 | Int64 | UInt64 => (OFTInteger64, OFSTNone),
        Float16 | Float32 => (OFTReal, OFSTFloat32),
        Float64 => (OFTReal, OFSTNone),
        Decimal32(digits, _) | Decimal64(digits, _) | Decimal128(digits, _) | Decimal256(digits, _)
            if *digits <= EXACT_DIGITS || !exact =>
        {
            (OFTReal, OFSTNone)
        }
        Null | Utf8 | LargeUtf8 | Utf8View => (OFTString, OFSTNone),
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => (OFTBinary, OFSTNone),
        Date32 | Date64 => (OFTDate, OFSTNone),
        Time32(_) | Time64(_) => (OFTTime, OFSTNone),
        Timestamp(..) => (OFTDateTime, OFSTNone),
        Dictionary(_, values) => ogr_type(values, exact)?,
        List(item) | LargeList(item) | FixedSizeList(item, _) => match ogr_type(item.data_type(), exact)? {
            (OFTInteger, subtype) => (OFTIntegerList, subtype),
            (OFTInteger64, subtype) => (OFTInteger64List, subtype),
            (OFTReal, subtype) => (OFTRealList, subtype),
            (OFTString, subtype) => (OFTStringList, subtype),
            _ => return None,
        },
        _ => return None,
    })
}

pub fn is_uuid(column: &Field) -> bool {
    column.extension_type_name() == Some("arrow.uuid") && *column.data_type() == DataType::FixedSizeBinary(16)
}

/// The field for a column, and whether it had to become text.
fn definition(column: &Field, name: String, support: &Support) -> (FieldDefinition, bool) {
    let wanted = if column.metadata().get(MIXED_ZONES).is_some() {
        Some((OFTDateTime, OFSTNone))
    } else if column.metadata().get(EXTENSION_NAME).is_some_and(|name| name == JSON_EXTENSION) {
        Some((OFTString, OFSTJSON))
    } else if is_uuid(column) || periods::frequency_of(column).is_some() {
        Some((OFTString, OFSTNone))
    } else {
        let is_lacking = |kind| kind == OFTInteger64 && support.lacks_big_integers;
        ogr_type(column.data_type(), !support.is_for_queries())
            .map(|(kind, subtype)| (if is_lacking(kind) { OFTReal } else { kind }, subtype))
    };
    let held = wanted.filter(|&(kind, _)| kind == OFTInteger64 || kind == OFTString || support.has(kind));
    let (kind, subtype) = held.unwrap_or((OFTString, if column.data_type().is_nested() { OFSTJSON } else { OFSTNone }));
    (FieldDefinition { name, kind, subtype }, held.is_none())
}

/// Where a column goes.
struct Placed {
    name: String,
    index: i32,
    /// The type of the setter that takes its values.
    kind: u32,
    limits: Vec<Limit>,
    /// CSV's driver would write only 15 digits of a number, so it gets text.
    is_spelled_real: bool,

    is_uuid: bool,
    period_frequency: Option<String>,
}

/// For each column of a schema, its field in a layer.
pub struct FieldWriter {
    columns: Vec<Option<Placed>>,
    /// The columns, by their place, that each limit has spoiled.
    losses: Mutex<BTreeMap<Limit, BTreeSet<usize>>>,
}

impl FieldWriter {
    /// Adds a field to `layer` for each column.
    pub fn create(
        layer: &mut OgrLayer,
        schema: &Schema,
        support: &Support,
        warn: &mut dyn FnMut(String),
    ) -> Fallible<Self> {
        let mut columns = Vec::new();
        let mut as_text = Vec::new();
        let mut renamed = Vec::new();
        let mut left_out = Vec::new();
        let mut existing = layer.fields();
        for (at, column) in schema.fields().iter().enumerate() {
            let (field, is_text) = definition(column, support.name_for(schema, at, &existing), support);
            let is_spelled_real = support.driver == "CSV" && (field.kind, field.subtype) == (OFTReal, OFSTNone);
            let before = existing.len();
            let added = layer.add_field(&FieldDefinition {
                kind: if is_spelled_real { OFTString } else { field.kind },
                ..field.clone()
            });
            existing = layer.fields();
            // Some formats come with fields of their own, such as KML's Name.
            let index = if existing.len() > before {
                Some(before)
            } else {
                existing.iter().position(|known| known.name.eq_ignore_ascii_case(&field.name))
            };
            match index {
                Some(index) if existing[index].name != *column.name() => {
                    renamed.push(format!("{} to {}", column.name(), existing[index].name))
                }
                None if support.types.is_some() => added?,
                None => left_out.push(column.name()),
                Some(_) => {}
            }
            as_text.extend(is_text.then_some(column.name()));
            columns.push(index.map(|index| {
                let is_integer_as_real = column.data_type().is_integer() && existing[index].kind == OFTReal;
                let mut limits = support.limits.to_vec();
                limits.extend(is_integer_as_real.then_some(Limit::IntegersAsReals));
                // Its digits beyond a float's are not the user's.
                limits.retain(|&limit| field.subtype != OFSTFloat32 || limit != Limit::FifteenDigits);
                Placed {
                    name: column.name().clone(),
                    index: index as i32,
                    kind: if is_integer_as_real { OFTInteger64 } else { field.kind },
                    limits,
                    is_spelled_real,

                    is_uuid: is_uuid(column),
                    period_frequency: periods::frequency_of(column),
                }
            }));
        }
        if !as_text.is_empty() {
            warn(format!("has no type for these columns, which are written as text: {}", listed(as_text)));
        }
        if !renamed.is_empty() {
            warn(format!("cannot hold some column names, and renames {}", listed(renamed)));
        }
        if !left_out.is_empty() {
            warn(format!("cannot hold these columns, which are left out: {}", listed(left_out)));
        }
        Ok(Self { columns, losses: Mutex::default() })
    }

    pub fn prepare(&self, rows: &RecordBatch) -> Fallible<Prepared> {
        let mut columns = Vec::new();
        for (at, (placed, column)) in self.columns.iter().zip(rows.columns()).enumerate() {
            let Some(placed) = placed else { continue };
            let note_loss = |limit| _ = locked(&self.losses).entry(limit).or_default().insert(at);
            let values =
                placed.prepare(column, note_loss).map_err(|cause| within(format!("column {}", placed.name), cause))?;
            columns.push(PreparedColumn { index: placed.index, kind: placed.kind, values });
        }
        Ok(Prepared { columns })
    }

    /// What the format could not hold of the rows so far: a phrase for each limit, with its columns.
    pub fn losses(&self) -> Vec<String> {
        let name = |at: &usize| self.columns[*at].as_ref().map(|placed| &placed.name);
        let describe = |(limit, places): (&Limit, &BTreeSet<usize>)| {
            format!(
                "{} in column{} {}",
                limit.phrase(),
                if places.len() > 1 { "s" } else { "" },
                listed(places.iter().filter_map(name))
            )
        };
        locked(&self.losses).iter().map(describe).collect()
    }

    /// For each field, whether it holds numbers though it was declared as text.
    pub fn spelled_reals(&self) -> Vec<bool> {
        self.columns.iter().flatten().map(|placed| placed.is_spelled_real).collect()
    }
}

impl Placed {
    fn prepare(&self, column: &ArrayRef, note_loss: impl Fn(Limit)) -> Fallible<ArrayRef> {
        let mut values = match values::without_far_dates(column)? {
            Some(near) => {
                note_loss(Limit::Years);
                near
            }
            None if self.is_uuid => values::spell_uuids(column),
            None if let Some(frequency) = &self.period_frequency => periods::spell(column, frequency)?,
            None => column.clone(),
        };
        if self.kind != OFTString && values::has_digits_below_milliseconds(&values)? {
            note_loss(Limit::Milliseconds);
        }
        values = values::for_setter(&values, self.kind)?;
        for &limit in &self.limits {
            if let Some(held) = limit.apply(&values, self.kind)? {
                note_loss(limit);
                values = held;
            }
        }

        Ok(if self.is_spelled_real { values::spell_reals(&values) } else { values })
    }
}
