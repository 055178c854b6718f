//! Writing Arrow IPC: the stream format to standard output and `.arrows`, and otherwise the file format.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef};

use super::output_schema::ArrowLayout;
use crate::error::{Context, Error, Result, Stream};
use crate::io::table::geo_metadata::Geo;
use crate::io::table::rows::Rows;
use crate::io::writer::{LayerPlan, LayerWriter};
use crate::options::GeometryEncoding;
use crate::runtime::Report;
use ogrcut_kernel::{Rect, TypeSet};

pub struct IpcOutput {
    /// With none, it goes to standard output.
    pub path: Option<PathBuf>,
    pub label: String,
    pub encoding: GeometryEncoding,
    pub report: Report,
}

impl LayerWriter for IpcOutput {
    fn streams(&self) -> bool {
        self.encoding == GeometryEncoding::Wkb
    }

    fn write_layer(&mut self, plan: &LayerPlan, rows: Stream<Rows>) -> Result<()> {
        let layout = ArrowLayout::new(plan, self.encoding, &self.label, &self.report)?;
        let mut writer = IpcWriter::create(self.path.as_deref(), &self.label, layout)?;
        for batch in rows {
            writer.append(&batch?)?;
        }
        writer.finish()
    }

    fn close(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

struct IpcWriter {
    layout: ArrowLayout,
    label: String,
    sink: IpcSink,
}

enum IpcSink {
    File(FileWriter<BufWriter<File>>),
    Stream(StreamWriter<BufWriter<Box<dyn Write>>>),
}

fn ipc_error(label: &str, error: ArrowError) -> Error {
    match error {
        ArrowError::IoError(_, cause) if crate::system::is_closed_pipe(&cause) => Error::Closed,
        other => Error::write(label, other),
    }
}

impl IpcWriter {
    fn create(path: Option<&Path>, label: &str, mut layout: ArrowLayout) -> Result<Self> {
        let stream =
            |to: Box<dyn Write>, schema: &Schema| StreamWriter::try_new_buffered(to, schema).map(IpcSink::Stream);
        let sink = match path {
            None => stream(Box::new(std::io::stdout()), &layout.schema),
            Some(path) if path.extension().is_some_and(|extension| extension == "arrows") => {
                stream(Box::new(File::create(path).writing(label)?), &layout.schema)
            }
            Some(path) => {
                layout.schema = for_file_format(&layout)?;
                FileWriter::try_new_buffered(File::create(path).writing(label)?, &layout.schema).map(IpcSink::File)
            }
        };
        Ok(Self { sink: sink.map_err(|error| ipc_error(label, error))?, layout, label: label.into() })
    }

    fn append(&mut self, rows: &Rows) -> Result<()> {
        let batch = self.layout.batch(rows)?;
        let written = match &mut self.sink {
            IpcSink::File(writer) => writer.write(&batch),
            IpcSink::Stream(writer) => writer.write(&batch).and_then(|()| writer.flush()),
        };
        written.map_err(|error| ipc_error(&self.label, error))
    }

    fn finish(mut self) -> Result<()> {
        let finished = match &mut self.sink {
            IpcSink::File(writer) => writer.finish().and_then(|()| writer.flush()),
            IpcSink::Stream(writer) => writer.finish().and_then(|()| writer.flush()),
        };
        finished.map_err(|error| ipc_error(&self.label, error))
    }
}

/// The file format allows a column one dictionary, and batches bring their own; so they are spelled out.
/// geopandas and GDAL also look for a `geo` key there.
fn for_file_format(layout: &ArrowLayout) -> Result<SchemaRef> {
    let plain = |field: &Arc<Field>| match field.data_type() {
        DataType::Dictionary(_, values) => Field::new(field.name(), values.as_ref().clone(), true),
        _ => field.as_ref().clone(),
    };
    let schema = Schema::new(layout.schema.fields().iter().map(plain).collect::<Vec<_>>());
    let Some(geometry) = &layout.geometry else { return Ok(Arc::new(schema)) };
    let geo = Geo::describe(&schema, geometry, TypeSet::default(), &Rect::EMPTY, "");
    Ok(Arc::new(schema.with_metadata(HashMap::from([("geo".to_string(), serde_json::to_string(&geo).or_fail()?)]))))
}
