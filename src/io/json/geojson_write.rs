//! Writing GeoJSON, on all threads. Columns that JSON has no type for are left to GDAL.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use super::members::{self, Properties, write_geometry, write_list, write_position};
use crate::error::{Context, Fallible, Result, Stream};
use crate::geom::{Kind, Shape, wkb};
use crate::io::ogr::write::OgrWriter;
use crate::io::table::rows::Rows;
use crate::io::writer::{LayerPlan, LayerWriter};
use crate::runtime::{Report, Run, ordered};

pub struct GeoJsonOutput {
    pub path: PathBuf,
    pub label: String,
    pub run: Run,
}

/// Each feature with a comma and a line break before it.
fn features(rows: &Rows, has_geometry: bool, label: &str, report: &Report) -> Fallible<Vec<u8>> {
    let properties = Properties::of(&rows.attributes, label, report)?;
    let (mut out, mut shape) = (Vec::with_capacity(3 * rows.byte_count()), Shape::default());
    for (row, bytes) in rows.geometry.wkb.iter().enumerate() {
        out.extend(b",\n{\"type\":\"Feature\",");
        properties.write(row, &mut out);
        let Some(bytes) = bytes.filter(|_| has_geometry) else {
            out.extend(br#","geometry":null}"#);
            continue;
        };
        wkb::read(bytes, &mut shape)?;
        let path = |path, out: &mut Vec<u8>| {
            write_list(shape.vertices_of(path), out, |at, out| write_position(&shape, at, out))
        };
        let part = |part, out: &mut Vec<u8>| match (shape.kind(part), shape.paths_of(part)) {
            (Kind::Point, paths) => write_position(&shape, shape.vertices_of(paths.start).start, out),
            (Kind::Line, paths) => path(paths.start, out),
            (Kind::Polygon, paths) => write_list(paths, out, path),
        };
        out.extend(br#","geometry":{"#);
        write_geometry(&shape, |_| "coordinates", &part, &mut out);
        out.extend(b"}}");
    }
    Ok(out)
}

impl LayerWriter for GeoJsonOutput {
    fn streams(&self) -> bool {
        true
    }

    fn write_layer(&mut self, plan: &LayerPlan, rows: Stream<Rows>) -> Result<()> {
        let Self { path, label, run } = &*self;
        if !plan.schema.fields().iter().all(|field| members::is_plain(field)) || plan.geometry_column.is_some() {
            let mut writer = Box::new(OgrWriter::create("GeoJSON", &path.to_string_lossy(), &[], label, run)?);
            return writer.write_layer(plan, rows).and_then(|()| writer.close());
        }
        let mut file = File::create(path).writing(label)?;
        let (name, crs) =
            (serde_json::Value::from(plan.name), members::crs_member(plan.crs.filter(|_| plan.has_geometry)));
        let head = format!("{{\"type\":\"FeatureCollection\",\"name\":{name},{crs}\"features\":[");
        file.write_all(head.as_bytes()).writing(label)?;
        let (own_label, report, has_geometry) = (label.clone(), run.report.clone(), plan.has_geometry);
        let mut is_first = true;
        for text in
            ordered::map(run, rows, move |rows| features(&rows, has_geometry, &own_label, &report).writing(&own_label))
        {
            let text = text?;
            let comma = usize::from(!text.is_empty() && std::mem::take(&mut is_first));
            file.write_all(&text[comma..]).writing(label)?;
        }
        file.write_all(b"\n]}\n").writing(label)
    }

    fn close(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
