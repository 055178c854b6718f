//! The columns of the issues layer, and the measures in them.

use std::f64::consts::PI;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray, new_null_array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use super::Issue;
use crate::crs::{Crs, Geodesy};
use crate::error::{Context, Result};
use crate::io::table::rows::{GeometryBuilder, Rows};
use crate::io::table::schema;
use crate::io::writer::OWNER_COLUMN;
use ogrcut_kernel::{Kind, Metric, Shape, inscribed, measure};

/// Columns that only the log has: the inputs of the two units.
const INPUTS: [&str; 2] = ["input_a", "input_b"];

/// Turns issues into rows, on any thread.
pub struct IssueTable {
    geodesy: Geodesy,
}

impl IssueTable {
    pub fn new(crs: Option<&Crs>) -> Self {
        Self { geodesy: Geodesy::of(crs) }
    }

    pub fn schema() -> SchemaRef {
        use DataType::{Boolean, Float64, Int64, Utf8};
        let columns = [
            ("key", Utf8),
            ("kind", Utf8),
            ("unit_a", Int64),
            ("unit_b", Int64),
            ("overlay_fid", Int64),
            ("reason", Utf8),
            ("area_m2", Float64),
            ("max_width_m", Float64),
            ("thinness_ratio", Float64),
            ("fixed", Boolean),
            ("source_file", Utf8),
            (OWNER_COLUMN, Utf8),
            ("source_file_b", Utf8),
            ("change_ratio", Float64),
        ];
        Arc::new(Schema::new(columns.map(|(name, data_type)| Field::new(name, data_type, true)).to_vec()))
    }

    /// The `kind` column of issue rows.
    pub fn kinds(rows: &RecordBatch) -> &StringArray {
        rows["kind"].as_string()
    }

    /// The input and FID of `unit_a`, or else of `unit_b`, in each row of the log.
    pub fn units(rows: &RecordBatch, is_first: bool) -> impl Iterator<Item = Option<(&str, i64)>> {
        let (input, unit) = if is_first { (INPUTS[0], "unit_a") } else { (INPUTS[1], "unit_b") };
        let fids = rows[unit].as_primitive::<Int64Type>();
        rows[input].as_string::<i32>().iter().zip(fids).map(|(input, fid)| input.zip(fid))
    }

    /// The `overlay_fid` column of issue rows.
    pub fn overlay_fids(rows: &RecordBatch) -> &Int64Array {
        rows["overlay_fid"].as_primitive()
    }

    /// Rows of the log with the columns of [`Self::schema`], which say what result they are about.
    pub fn published(rows: &RecordBatch, layer: Option<&str>) -> Result<RecordBatch> {
        let schema = Self::schema();
        let mut columns = rows.columns()[..schema.fields().len()].to_vec();
        columns[schema.index_of(OWNER_COLUMN).or_fail()?] = Arc::new(StringArray::from(vec![layer; rows.num_rows()]));
        RecordBatch::try_new(schema, columns).or_fail()
    }

    /// Area, greatest width and thinness.
    fn measures(&self, shape: &Shape) -> [Option<f64>; 3] {
        if !shape.has(Kind::Polygon) {
            return [None; 3];
        }
        let polygons = shape.polygons();
        let earth = Some(&self.geodesy).filter(|geodesy| geodesy.is_earth());
        let in_metres = earth.and_then(|earth| earth.in_local_metres(&polygons));
        let plane = in_metres.as_ref().unwrap_or(&polygons);
        let perimeter: f64 = plane.parts().map(|part| measure::part_length(plane, part)).sum();
        [
            earth.and_then(|earth| earth.size(&polygons, Kind::Polygon)),
            in_metres.as_ref().map(inscribed::max_width),
            Some(4.0 * PI * measure::area(plane) / (perimeter * perimeter)).filter(|ratio| ratio.is_finite()),
        ]
    }

    /// The rows have no `key` yet: the log numbers them.
    pub fn rows(&self, issues: &[Issue]) -> Result<Rows> {
        let measures: Vec<_> =
            issues.iter().map(|issue| issue.shape.as_ref().map_or([None; 3], |shape| self.measures(shape))).collect();
        let text = |of: fn(&Issue) -> &str| Arc::new(StringArray::from_iter_values(issues.iter().map(of))) as ArrayRef;
        let id = |of: fn(&Issue) -> Option<i64>| Arc::new(issues.iter().map(of).collect::<Int64Array>()) as ArrayRef;
        let measure =
            |which: usize| Arc::new(measures.iter().map(|three| three[which]).collect::<Float64Array>()) as ArrayRef;
        let columns = vec![
            text(|_| ""),
            text(|issue| issue.kind.name()),
            id(|issue| issue.unit_a),
            id(|issue| issue.unit_b),
            id(|issue| issue.overlay_fid),
            text(|issue| &issue.reason),
            measure(0),
            measure(1),
            measure(2),
            Arc::new(issues.iter().map(|issue| Some(issue.fixed)).collect::<BooleanArray>()),
            text(|issue| &issue.source_file),
            new_null_array(&DataType::Utf8, issues.len()),
            Arc::new(issues.iter().map(|issue| issue.inputs[1].as_deref()).collect::<StringArray>()),
            Arc::new(issues.iter().map(|issue| issue.change_ratio).collect::<Float64Array>()),
        ];
        let mut geometry = GeometryBuilder::default();
        for issue in issues {
            geometry.push_shape(issue.shape.as_ref().filter(|shape| !shape.is_empty()));
        }
        let mut attributes = RecordBatch::try_new(Self::schema(), columns).or_fail()?;
        for (unit, name) in INPUTS.into_iter().enumerate() {
            let inputs: StringArray = issues.iter().map(|issue| issue.inputs[unit].as_deref()).collect();
            attributes = schema::with_column(attributes, name, Arc::new(inputs)).or_fail()?;
        }
        Ok(Rows { attributes, geometry: geometry.finish()? })
    }
}
