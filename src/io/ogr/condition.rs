//! `--where` for the formats that we read ourselves, in the same SQL as for the others: OGR's.

use std::sync::Arc;

use arrow_array::{Array, cast::AsArray};
use arrow_array::{BooleanArray, Int64Array, RecordBatch};
use arrow_schema::FieldRef;
use arrow_schema::{DataType, Schema};
use gdal::DriverManager;
use gdal_sys::OGRwkbGeometryType::wkbNone;
use gdal_sys::OGRwkbGeometryType::wkbUnknown;

use super::fields::{FieldWriter, Support};
use crate::error::{Fallible, listed};
use crate::gdal::quietly;
use crate::gdal::vector::{OgrLayer, create_dataset};
use crate::gdal::watched;
use crate::io::table::{geo_metadata, schema};

pub struct Condition {
    text: String,
    /// The columns that the text may name.
    pub columns: Vec<String>,
    /// Text columns that are compared as numbers of these types.
    numbers: Vec<(String, DataType)>,
    /// The column of WKB, if the text asks for `OGR_GEOM_AREA` or the like.
    geometry: Option<String>,
}

impl Condition {
    /// The text columns among `numbers` are compared as numbers, unless the condition compares them with text in quotes.
    pub fn new(
        text: &str,
        table: &Schema,
        geometry: Option<&str>,
        mut numbers: Vec<(String, DataType)>,
    ) -> Fallible<Self> {
        let lower = text.to_lowercase().replace("\"\"", "\"").replace("\\\"", "\"");
        let is_named =
            |field: &&FieldRef| geo_metadata::encoding(field).is_none() && lower.contains(&field.name().to_lowercase());
        let mut columns: Vec<String> =
            table.fields().iter().filter(is_named).map(|field| field.name().clone()).collect();
        numbers.retain(|(name, _)| columns.contains(name));
        let is_about_geometry = |text: &str| text.to_lowercase().contains("ogr_geom");
        let needs_geometry = is_about_geometry(text) && !columns.iter().any(|name| is_about_geometry(name));
        let is_wkb = |name: &&str| table.field_with_name(name).is_ok_and(|field| field.data_type().is_binary());
        let geometry = geometry.filter(is_wkb).filter(|_| needs_geometry).map(String::from);
        if needs_geometry && geometry.is_none() {
            return Err(
                format!("the condition {text:?} is about geometry, which it can be only where that is WKB").into()
            );
        }
        columns.extend(geometry.clone());
        let mut condition = Self { text: text.into(), columns, numbers: Vec::new(), geometry };
        let (no_fids, no_rows) = (Int64Array::new_null(0), RecordBatch::new_empty(table.clone().into()));
        // OGR turns quoted text into a number to compare it with one, but refuses to compare text with a bare number. So
        // where there are quotes, the fewest columns that make the condition valid are numbers.
        let mut choices: Vec<u32> = (0..1 << numbers.len().min(8)).collect();
        choices.sort_by_key(|choice| if text.contains('\'') { choice.count_ones() } else { choice.count_zeros() });
        for choice in choices {
            condition.numbers = numbers
                .iter()
                .take(8)
                .zip(0..)
                .filter(|(_, bit)| choice >> bit & 1 == 1)
                .map(|it| it.0.clone())
                .collect();
            if condition.test(&no_fids, &no_rows).is_ok() {
                break;
            }
        }
        match condition.test(&no_fids, &no_rows) {
            Ok(_) => Ok(condition),
            Err(cause) => {
                Err(format!("the condition {text:?} fails: {cause} Its columns are {}", listed(schema::names(table)))
                    .into())
            }
        }
    }

    /// Which rows pass. Only the named columns are copied, into a layer in memory.
    pub fn test(&self, fids: &Int64Array, rows: &RecordBatch) -> Fallible<BooleanArray> {
        watched(|watch| {
            let named: Vec<usize> = self.columns.iter().filter_map(|name| rows.schema().index_of(name).ok()).collect();
            let mut rows = rows.project(&named)?;
            let geometry = self.geometry.as_ref().and_then(|name| rows.schema().index_of(name).ok());
            let geometry = geometry.map(|at| schema::cast(&rows.remove_column(at), &DataType::Binary)).transpose()?;
            for (name, data_type) in &self.numbers {
                let Ok(at) = rows.schema().index_of(name) else { continue };
                let numbers = schema::cast(&rows.remove_column(at), data_type)?;
                rows = schema::with_column(rows, name, numbers)?;
            }
            if self.text.to_lowercase().contains("fid") && schema::position(&rows.schema(), "fid").is_none() {
                rows = schema::with_column(rows, "FID", Arc::new(fids.clone()))?;
            }
            // Since GDAL 3.11 one driver holds both rasters and vectors in memory.
            let in_memory = |driver| create_dataset(&DriverManager::get_driver_by_name(driver).ok()?, "", &[]).ok();
            let merged =
                gdal::version::VersionInfo::version_num().parse().is_ok_and(|version: u32| version >= 3_110_000);
            let dataset = in_memory(if merged { "MEM" } else { "Memory" }).ok_or("GDAL has no memory driver")?;
            let mut layer =
                OgrLayer::create(&dataset, "rows", None, if geometry.is_some() { wkbUnknown } else { wkbNone }, &[])?;
            let fields = FieldWriter::create(&mut layer, &rows.schema(), &Support::for_queries(), &mut |_| {})?;
            let columns = fields.prepare(&rows)?;
            let mut feature = layer.blank_feature()?;
            for row in 0..rows.num_rows() {
                columns.fill(&mut feature, row)?;
                feature.set_fid(row as i64);
                if let Some(shapes) = geometry.as_ref().map(|column| column.as_binary::<i32>()) {
                    // A geometry that cannot be read is tested as a null one.
                    quietly(|| feature.set_geometry(shapes.is_valid(row).then(|| shapes.value(row))))
                        .or_else(|_| feature.set_geometry(None))?;
                }
                layer.append(&feature)?;
            }
            watch.confirm(layer.set_filter(&self.text))?;
            let mut passes = vec![false; rows.num_rows()];
            while let Some(feature) = layer.next_feature() {
                passes[feature.fid() as usize] = true;
            }
            watch.check().map(|()| passes.into())
        })
    }
}
