//! `--where` for the formats that we read ourselves, in the same SQL as for the others: OGR's.

use std::sync::Arc;

use arrow_array::{BooleanArray, Int64Array, RecordBatch};
use arrow_schema::{DataType, Schema};
use gdal::DriverManager;
use gdal_sys::OGRwkbGeometryType::wkbNone;

use super::fields::{FieldWriter, Support};
use crate::error::{Fallible, listed};
use crate::gdal::vector::{OgrLayer, create_dataset};
use crate::gdal::watched;
use crate::io::table::{geo_metadata, schema};

pub struct Condition {
    text: String,
    /// The columns that the text may name.
    pub columns: Vec<String>,
    /// Text columns that are compared as numbers of these types.
    numbers: Vec<(String, DataType)>,
}

impl Condition {
    /// Whether a text asks for `OGR_GEOMETRY`, `OGR_GEOM_AREA` or the like, which only GDAL's own drivers know.
    pub fn is_about_geometry(text: &str) -> bool {
        text.to_lowercase().contains("ogr_geom")
    }

    /// The text columns among `numbers` are compared as numbers, unless it works only on text, as `LIKE` does.
    pub fn new(text: &str, table: &Schema, numbers: Vec<(String, DataType)>) -> Fallible<Self> {
        let lower = text.to_lowercase().replace("\"\"", "\"").replace("\\\"", "\"");
        let named = table
            .fields()
            .iter()
            .filter(|field| geo_metadata::encoding(field).is_none() && lower.contains(&field.name().to_lowercase()));
        let mut condition =
            Self { text: text.into(), columns: named.map(|field| field.name().clone()).collect(), numbers };
        if Self::is_about_geometry(text) && !condition.columns.iter().any(|name| Self::is_about_geometry(name)) {
            return Err(format!(
                "the condition {text:?} is about geometry, and in this format it can only be about columns"
            )
            .into());
        }
        let (no_fids, no_rows) = (Int64Array::new_null(0), RecordBatch::new_empty(table.clone().into()));
        if !condition.numbers.is_empty() && condition.test(&no_fids, &no_rows).is_err() {
            condition.numbers.clear();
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
            let mut layer = OgrLayer::create(&dataset, "rows", None, wkbNone, &[])?;
            let fields = FieldWriter::create(&mut layer, &rows.schema(), &Support::for_queries(), &mut |_| {})?;
            let columns = fields.prepare(&rows)?;
            let mut feature = layer.blank_feature()?;
            for row in 0..rows.num_rows() {
                columns.fill(&mut feature, row)?;
                feature.set_fid(row as i64);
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
