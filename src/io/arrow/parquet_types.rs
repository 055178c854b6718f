//! Parquet's types that its Arrow reader would change without a word: INT96 far from today, and INTERVAL with months.

use arrow_schema::{DataType, Field, IntervalUnit, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::{ConvertedType, Type};
use parquet::data_type::{FixedLenByteArray, FixedLenByteArrayType, Int96, Int96Type};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;

use super::chunks::Chunks;
use crate::error::Fallible;
use crate::flag::FIELDS;
use crate::io::table::schema;

/// The Julian days that nanoseconds since 1970 can count: from 1677 to 2262.
const NEAR_DAYS: std::ops::Range<u32> = 2_333_837..2_547_339;

/// The top-level columns with a leaf that `is_candidate`, and holds a value that `is_odd`.
fn columns_with<T: parquet::data_type::DataType>(
    file: &str,
    metadata: &ArrowReaderMetadata,
    is_candidate: impl Fn(&ColumnDescriptor) -> bool,
    is_odd: impl Fn(&T::T) -> bool,
) -> Fallible<Vec<String>> {
    let leaves = metadata.parquet_schema();
    let mut found = Vec::new();
    for leaf in (0..leaves.num_columns()).filter(|&leaf| is_candidate(&leaves.column(leaf))) {
        let reader = SerializedFileReader::new(Chunks::open(file)?)?;
        'groups: for group in 0..reader.num_row_groups() {
            let Some(mut column) = T::get_column_reader(reader.get_row_group(group)?.get_column_reader(leaf)?) else {
                break;
            };
            let mut values = Vec::new();
            while column.read_records(8192, Some(&mut Vec::new()), Some(&mut Vec::new()), &mut values)?.0 > 0 {
                if values.drain(..).any(|value| is_odd(&value)) {
                    found.push(leaves.get_column_root(leaf).name().into());
                    break 'groups;
                }
            }
        }
    }
    Ok(found)
}

/// The columns of times that would wrap round if they were read as nanoseconds.
pub fn far_times(file: &str, metadata: &ArrowReaderMetadata) -> Fallible<Vec<String>> {
    let is_far = |time: &Int96| !NEAR_DAYS.contains(&time.data()[2]);
    columns_with::<Int96Type>(file, metadata, |leaf| leaf.physical_type() == Type::INT96, is_far)
}

pub fn with_microseconds(metadata: &ArrowReaderMetadata, columns: &[String]) -> Fallible<ArrowReaderMetadata> {
    let coarser = |leaf: &DataType| match leaf {
        DataType::Timestamp(TimeUnit::Nanosecond, zone) => DataType::Timestamp(TimeUnit::Microsecond, zone.clone()),
        other => other.clone(),
    };
    let stored = metadata.schema();
    let fields = stored.fields().iter();
    let fields = fields
        .map(|field| if columns.contains(field.name()) { schema::with_leaves(field, &coarser) } else { field.clone() });
    let schema = Schema::new_with_metadata(fields.collect::<Vec<_>>(), stored.metadata().clone());
    Ok(ArrowReaderMetadata::try_new(metadata.metadata().clone(), ArrowReaderOptions::new().with_schema(schema.into()))?)
}

/// Fails if one of the `wanted` columns would lose the months of an interval.
pub fn refuse_months(file: &str, metadata: &ArrowReaderMetadata, wanted: &Schema) -> Fallible<()> {
    let is_candidate = |leaf: &ColumnDescriptor| {
        let keeps_months = |field: &Field| *field.data_type() == DataType::Interval(IntervalUnit::YearMonth);
        leaf.converted_type() == ConvertedType::INTERVAL
            && wanted.field_with_name(&leaf.path().parts()[0]).is_ok_and(|field| !keeps_months(field))
    };
    let has_months = |interval: &FixedLenByteArray| !interval.data().starts_with(&[0; 4]);
    match columns_with::<FixedLenByteArrayType>(file, metadata, is_candidate, has_months)?.first() {
        Some(name) => Err(format!(
            "column {name} holds intervals with months, which would be lost; store it as text, or leave it out with {FIELDS}"
        )
        .into()),
        None => Ok(()),
    }
}
