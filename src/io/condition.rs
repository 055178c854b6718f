//! `--where` for the formats that we read ourselves, in the same SQL as for the others: OGR's.

use arrow_array::{BooleanArray, RecordBatch};
use arrow_schema::Schema;
use gdal::DriverManager;
use gdal_sys::OGRwkbGeometryType::wkbNone;

use super::ffi::layer::{Layer, create_dataset};
use super::ffi::{Result, Watch};
use super::ogr_fields::{FieldWriter, Support};
use super::{geo_metadata, schema};
use crate::error::listed;

pub(super) struct Condition {
    text: String,
    /// The columns that the text may name.
    pub columns: Vec<String>,
}

impl Condition {
    pub fn new(text: &str, table: &Schema) -> Result<Self> {
        let lower = text.to_lowercase().replace("\"\"", "\"").replace("\\\"", "\"");
        let named = table
            .fields()
            .iter()
            .filter(|field| geo_metadata::encoding(field).is_none() && lower.contains(&field.name().to_lowercase()));
        let condition = Self { text: text.into(), columns: named.map(|field| field.name().clone()).collect() };
        match condition.test(&RecordBatch::new_empty(table.clone().into())) {
            Ok(_) => Ok(condition),
            Err(cause) => {
                Err(format!("the condition {text:?} fails: {cause} Its columns are {}", listed(schema::names(table))))
            }
        }
    }

    /// Which rows pass. Only the named columns are copied, into a layer in memory.
    pub fn test(&self, rows: &RecordBatch) -> Result<BooleanArray> {
        let watch = Watch::start();
        let named: Vec<usize> = self.columns.iter().filter_map(|name| rows.schema().index_of(name).ok()).collect();
        let rows = watch.confirm(rows.project(&named))?;
        // Since GDAL 3.11 one driver holds both rasters and vectors in memory.
        let in_memory = |driver| create_dataset(&DriverManager::get_driver_by_name(driver).ok()?, "", &[]).ok();
        let merged = gdal::version::VersionInfo::version_num().parse().is_ok_and(|version: u32| version >= 3_110_000);
        let dataset = in_memory(if merged { "MEM" } else { "Memory" }).ok_or("GDAL has no memory driver")?;
        let mut layer = Layer::create(&dataset, "rows", None, wkbNone, &[])?;
        let fields = FieldWriter::create(&mut layer, &rows.schema(), &Support::for_queries(), &mut |_| {})?;
        let (columns, mut feature) = (fields.prepare(&rows)?, layer.blank_feature()?);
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
    }
}
