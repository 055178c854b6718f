//! Finding, naming and merging attribute columns.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, UInt32Array, new_null_array};
use arrow_array::{ListArray, StructArray};
use arrow_cast::CastOptions;
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Schema, SchemaRef};
use arrow_select::take::take;

use crate::error::{Cause, Fallible, listed};
use crate::runtime::Report;

pub fn names(schema: &Schema) -> impl Iterator<Item = &str> + Clone {
    schema.fields().iter().map(|field| field.name().as_str())
}

/// The column of that name, or else of that name in another letter case.
pub fn position(schema: &Schema, name: &str) -> Option<usize> {
    schema.index_of(name).ok().or_else(|| names(schema).position(|other| other.trim().eq_ignore_ascii_case(name)))
}

/// The place of each column, for looking many up. Of two with one name, the first counts.
pub fn places(schema: &Schema) -> HashMap<&str, usize> {
    schema.fields().iter().enumerate().rev().map(|(at, field)| (field.name().as_str(), at)).collect()
}

/// [`position`], or a message that lists the columns.
pub fn find(schema: &Schema, name: &str) -> Fallible<usize> {
    position(schema, name).ok_or_else(|| {
        format!("it has no column {name:?}; its columns are {}{}", listed(names(schema)), title_hint(schema)).into()
    })
}

/// What to add to a message about a missing column, if the header looks like a sheet's title: one cell, and after it
/// the names that GDAL gives to empty ones.
pub fn title_hint(schema: &Schema) -> &'static str {
    let is_unnamed = |(at, name): (usize, &str)| name == format!("Field{}", at + 1);
    let is_title = schema.fields().len() > 1 && names(schema).enumerate().skip(1).all(is_unnamed);
    if is_title { " (its first row seems to be a title; remove the rows above the header)" } else { "" }
}

/// `wanted`, with a suffix if it is taken in any letter case.
pub fn free_name<'a>(wanted: &str, taken: impl Iterator<Item = &'a str> + Clone) -> String {
    let is_free = |name: &String| !taken.clone().any(|other| other.eq_ignore_ascii_case(name));
    [wanted.to_string()]
        .into_iter()
        .chain((1..).map(|suffix| format!("{wanted}_{suffix}")))
        .find(is_free)
        .unwrap_or_default()
}

/// A batch that keeps its row count even with no columns.
pub fn batch(schema: SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch, ArrowError> {
    RecordBatch::try_new_with_options(schema, columns, &RecordBatchOptions::new().with_row_count(Some(rows)))
}

/// The memory that the rows of a batch take, not counting the rest of any buffer that they share.
pub fn byte_count(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(|column| column.to_data().get_slice_memory_size().unwrap_or(0)).sum()
}

/// The bytes of text and binary values in each row.
pub fn text_bytes(batch: &RecordBatch) -> Vec<usize> {
    fn add(bytes: &mut [usize], lengths: impl Iterator<Item = usize>) {
        bytes.iter_mut().zip(lengths).for_each(|(sum, length)| *sum += length);
    }
    let mut bytes = vec![0; batch.num_rows()];
    for column in batch.columns() {
        match column.data_type() {
            DataType::Utf8 => add(&mut bytes, column.as_string::<i32>().offsets().lengths()),
            DataType::LargeUtf8 => add(&mut bytes, column.as_string::<i64>().offsets().lengths()),
            DataType::Binary => add(&mut bytes, column.as_binary::<i32>().offsets().lengths()),
            DataType::LargeBinary => add(&mut bytes, column.as_binary::<i64>().offsets().lengths()),
            DataType::Utf8View => add(&mut bytes, column.as_string_view().lengths().map(|length| length as usize)),
            DataType::BinaryView => add(&mut bytes, column.as_binary_view().lengths().map(|length| length as usize)),
            _ => {}
        }
    }
    bytes
}

/// A cast that fails rather than turning a value into null.
pub fn cast(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    arrow_cast::cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
}

/// `field` with `change` made to its type, or to those within its lists, structs, maps and dictionaries.
pub fn with_leaves(field: &FieldRef, change: &impl Fn(&DataType) -> DataType) -> FieldRef {
    let inner = |field| with_leaves(field, change);
    let data_type = match field.data_type() {
        DataType::List(item) => DataType::List(inner(item)),
        DataType::LargeList(item) => DataType::LargeList(inner(item)),
        DataType::FixedSizeList(item, length) => DataType::FixedSizeList(inner(item), *length),
        DataType::Map(entries, is_sorted) => DataType::Map(inner(entries), *is_sorted),
        DataType::Struct(members) => DataType::Struct(members.iter().map(inner).collect()),
        DataType::Dictionary(keys, values) => DataType::Dictionary(keys.clone(), change(values).into()),
        leaf => change(leaf),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

/// `batch` with one more column.
pub fn with_column(batch: RecordBatch, name: &str, column: ArrayRef) -> Result<RecordBatch, ArrowError> {
    let (schema, mut columns, rows) = batch.into_parts();
    let mut fields = schema.fields().to_vec();
    fields.push(Field::new(name, column.data_type().clone(), true).into());
    columns.push(column);
    self::batch(Schema::new(fields).into(), columns, rows)
}

/// The columns of all `schemas`, by name, each in a type that holds the values of all.
pub fn merge<'a>(schemas: impl IntoIterator<Item = &'a SchemaRef>) -> SchemaRef {
    let mut fields: Vec<Field> = Vec::new();
    let mut known = HashMap::<String, usize>::new();
    for (number, schema) in schemas.into_iter().enumerate() {
        for field in schema.fields() {
            let same_but_for_case = |known: &Field| {
                known.name().eq_ignore_ascii_case(field.name()) && schema.index_of(known.name()).is_err()
            };
            let in_other_case = || if number == 0 { None } else { fields.iter().position(same_but_for_case) };
            match known.get(field.name()).copied().or_else(in_other_case) {
                Some(at) if fields[at].data_type() != field.data_type() => {
                    let common =
                        Field::new(fields[at].name(), common_type(fields[at].data_type(), field.data_type()), true);
                    fields[at] = match FeatureIdColumn::of(&fields[at]) {
                        Some(role) => role.mark(common),
                        None => common,
                    };
                }
                Some(_) => {}
                None => {
                    known.insert(field.name().clone(), fields.len());
                    fields.push(field.as_ref().clone().with_nullable(true));
                }
            }
        }
    }
    Arc::new(Schema::new(fields))
}

/// The type of a column's values, also if it is a categorical one.
pub fn type_of_values(data_type: &DataType) -> &DataType {
    if let DataType::Dictionary(_, values) = data_type { values } else { data_type }
}

/// Whether it is a type of integers, or of decimals that have no fraction.
pub fn is_whole(data_type: &DataType) -> bool {
    use DataType::{Decimal32, Decimal64, Decimal128, Decimal256};
    let values = type_of_values(data_type);
    values.is_integer() || matches!(values, Decimal32(_, 0) | Decimal64(_, 0) | Decimal128(_, 0) | Decimal256(_, 0))
}

fn common_type(a: &DataType, b: &DataType) -> DataType {
    use DataType::{Date32, Date64, Float64, Int64, LargeBinary, Null, Struct, Timestamp, Utf8};
    let (a, b) = (type_of_values(a), type_of_values(b));
    let decimals = |kind: &DataType| match kind {
        DataType::Decimal32(_, scale) | DataType::Decimal64(_, scale) | DataType::Decimal128(_, scale) => Some(*scale),
        _ => kind.is_integer().then_some(0),
    };
    match (a, b) {
        _ if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        (Struct(a), Struct(b)) => {
            Struct(merge(&[a, b].map(|members| Arc::new(Schema::new(members.clone())))).fields().clone())
        }
        _ if let Some((a, b)) = item_type(a).zip(item_type(b)) => DataType::new_list(common_type(a, b), true),
        (Date32 | Date64, time @ (Date32 | Date64 | Timestamp(_, None)))
        | (time @ Timestamp(_, None), Date32 | Date64) => time.clone(),
        _ if a.is_binary() && b.is_binary() => LargeBinary,
        (Timestamp(unit, zone), Timestamp(other_unit, other_zone)) if zone.is_some() == other_zone.is_some() => {
            Timestamp(*unit.max(other_unit), if zone == other_zone { zone.clone() } else { Some("UTC".into()) })
        }
        _ if a.is_integer() && b.is_integer() => Int64,
        _ if let Some((a, b)) = decimals(a).zip(decimals(b)) => DataType::Decimal128(38, a.max(b)),
        _ if (a.is_floating() && b.is_numeric()) || (a.is_numeric() && b.is_floating()) => Float64,
        _ => Utf8,
    }
}

fn item_type(data_type: &DataType) -> Option<&DataType> {
    match data_type {
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => Some(item.data_type()),
        _ => None,
    }
}

/// A column in the [`common_type`] of its own and others. The members that a struct lacks are null.
fn widened(column: &ArrayRef, to: &DataType) -> Fallible<ArrayRef> {
    let from = column.data_type();
    Ok(match (to, column.as_struct_opt(), item_type(from)) {
        _ if from == to => column.clone(),
        (DataType::Struct(members), Some(own), _) => {
            let rows = batch(
                Schema::new(own.fields().iter().map(|it| it.as_ref().clone().with_nullable(true)).collect::<Vec<_>>())
                    .into(),
                own.columns().to_vec(),
                own.len(),
            )?;
            let (_, columns, length) = conform(&rows, &Schema::new(members.clone()).into())?.into_parts();
            Arc::new(StructArray::try_new_with_length(members.clone(), columns, own.nulls().cloned(), length)?)
        }
        (DataType::List(item), _, Some(own)) => {
            let lists = cast(column, &DataType::new_list(own.clone(), true))?;
            let (_, offsets, items, nulls) = lists.as_list::<i32>().clone().into_parts();
            Arc::new(ListArray::try_new(item.clone(), offsets, widened(&items, item.data_type())?, nulls)?)
        }
        _ => {
            let merged = cast(column, to)?;
            if from.is_integer() && to.is_floating() && cast(&merged, from).ok().as_ref() != Some(column) {
                return Err("an integer would lose digits".into());
            }
            merged
        }
    })
}

/// `rows` with the columns of a merged `schema`; those it lacks are null.
pub fn conform(rows: &RecordBatch, schema: &SchemaRef) -> Fallible<RecordBatch> {
    let own = rows.schema();
    let own_places = places(&own);
    let column = |field: &Arc<Field>| {
        let in_other_case =
            || position(&own, field.name()).filter(|&at| schema.index_of(own.field(at).name()).is_err());
        let Some(at) = own_places.get(field.name().as_str()).copied().or_else(in_other_case) else {
            return Ok(new_null_array(field.data_type(), rows.num_rows()));
        };
        widened(rows.column(at), field.data_type()).map_err(|cause| {
            format!("column {} does not fit the other files' {}: {cause}", field.name(), field.data_type())
        })
    };
    let columns = schema.fields().iter().map(column).collect::<Result<_, _>>()?;
    batch(schema.clone(), columns, rows.num_rows()).map_err(Cause::from)
}

/// Marks a text column as date-times whose zones differ, which no Arrow type can hold.
/// The value is `all` if each has a zone, else `some`.
pub const MIXED_ZONES: &str = "ogrcut:zones";

pub const JSON_EXTENSION: &str = "arrow.json";

/// Marks a text column that was read from JSON values of several kinds. Text that is JSON was not a string there.
pub const MIXED_JSON: &str = "ogrcut:mixed_json";

/// The mark of a column that was read from the `id` of GeoJSON or TopoJSON features, and is written as that again.
#[derive(Clone, Copy)]
pub enum FeatureIdColumn {
    Only,
    /// Each feature had the same value as its property `id`.
    AlsoProperty,
}

impl FeatureIdColumn {
    const KEY: &str = "ogrcut:feature_id";

    pub fn of(field: &Field) -> Option<Self> {
        field.metadata().get(Self::KEY).map(|value| if value == "only" { Self::Only } else { Self::AlsoProperty })
    }

    pub fn mark(self, mut field: Field) -> Field {
        let value = if matches!(self, Self::Only) { "only" } else { "also_property" };
        field.metadata_mut().insert(Self::KEY.to_string(), value.to_string());
        field
    }

    /// For a column that goes to the rows of another layer, whose ids it is not.
    pub fn unmark(mut field: Field) -> Field {
        field.metadata_mut().remove(Self::KEY);
        field
    }
}

/// The given rows of every column.
pub fn take_rows(attributes: &RecordBatch, rows: &UInt32Array) -> Result<Vec<ArrayRef>, ArrowError> {
    attributes.columns().iter().map(|column| take(column, rows, None)).collect()
}

/// `wanted`, or the free name that an added column gets instead, with a note.
pub fn added_name<'a>(wanted: &str, taken: impl Iterator<Item = &'a str> + Clone, report: &Report) -> String {
    let name = free_name(wanted, taken);
    if name != wanted {
        report.note(format!("there is already a column {wanted}, so the added one is named {name}"));
    }
    name
}

/// The columns of two layers that are to stand side by side, with `_1` and `_2` on the names that they share. All may be null.
pub fn side_by_side(first: &Schema, second: &Schema) -> [Schema; 2] {
    let mut taken: Vec<String> = names(first).chain(names(second)).map(String::from).collect();
    [(first, second, "_1"), (second, first, "_2")].map(|(own, theirs, suffix)| {
        let rename = |field: &FieldRef| {
            let mut name = field.name().clone();
            if position(theirs, &name).is_some() {
                name = free_name(&format!("{name}{suffix}"), taken.iter().map(String::as_str));
                taken.push(name.clone());
            }
            field.as_ref().clone().with_name(name).with_nullable(true)
        };
        Schema::new(own.fields().iter().map(rename).collect::<Vec<_>>())
    })
}
