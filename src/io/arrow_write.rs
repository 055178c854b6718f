//! Writing GeoParquet 1.1 and Arrow IPC.

use std::fs::File;
use std::io::{BufWriter, ErrorKind, Write};
use std::path::Path;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BinaryArray, Float64Array, RecordBatch, StructArray};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::{ArrowError, DataType, Field, Fields, Schema, SchemaRef, TimeUnit};
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, ArrowWriter, encode_arrow_schema};
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::ColumnPath;

use super::crs::Crs;
use super::geo_metadata::{self, Geo};
use super::ogr_columns::MIXED_ZONES;
use super::rows::{Census, Rows};
use super::{native, schema};
use crate::error::{Context, Error, Result, listed};
use crate::geom::wkb::{GeometryType, TypeSet};
use crate::summary::Report;

const SIDES: [&str; 4] = ["xmin", "ymin", "xmax", "ymax"];

/// The Arrow form of an output: its attributes, then its geometry, then for Parquet the covering boxes.
pub struct ArrowLayout {
    pub schema: SchemaRef,
    geometry: String,
    covering: Option<String>,
    native: Option<GeometryType>,
}

/// The one native type that holds all of `types`.
pub fn native_type(types: TypeSet) -> std::result::Result<GeometryType, String> {
    let family = |member: GeometryType| (member.base < 7).then_some(((member.base - 1) % 3, member.dims));
    let Some(widest) = types.iter().last() else { return Ok(GeometryType { base: 1, dims: types.dims() }) };
    if types.iter().all(|member| family(member).is_some() && family(member) == family(widest)) {
        return Ok(widest);
    }
    let mixed = listed(types.iter().map(GeometryType::name));
    Err(format!("--geometry-encoding geoarrow needs one geometry type, but the result is mixed ({mixed}); use wkb"))
}

impl ArrowLayout {
    pub fn new(
        attributes: &Schema,
        geometry: &str,
        crs: Option<&Crs>,
        native: Option<GeometryType>,
        covering: bool,
        report: &Report,
    ) -> Result<Self> {
        let mut fields: Vec<Field> = attributes.fields().iter().map(|field| with_one_zone(field, report)).collect();
        let geometry = schema::free_name(geometry, schema::names(attributes));
        let (encoding, data_type) = match native {
            Some(target) => {
                let empty = native::encode(&BinaryArray::new_null(0), target).or_fail()?;
                (native::encoding_name(target.base), empty.data_type().clone())
            }
            None => ("wkb".into(), DataType::Binary),
        };
        fields.push(geo_metadata::mark(
            Field::new(&geometry, data_type, true),
            &encoding,
            geo_metadata::crs_value(crs),
            None,
        ));
        let covering = covering.then(|| schema::free_name("bbox", fields.iter().map(|field| field.name().as_str())));
        fields.extend(covering.iter().map(|name| Field::new(name, DataType::Struct(box_fields()), true)));
        Ok(Self { schema: Arc::new(Schema::new(fields)), geometry, covering, native })
    }

    pub fn batch(&self, rows: &Rows) -> Result<RecordBatch> {
        let (wkb, bounds) = (&rows.geometry.wkb, &rows.geometry.bounds);
        let attributes = rows.attributes.columns().iter().zip(self.schema.fields());
        let mut columns: Vec<ArrayRef> = attributes
            .map(|(column, field)| schema::cast(column, field.data_type()).or_fail())
            .collect::<Result<_>>()?;
        columns.push(match self.native {
            Some(target) => native::encode(wkb, target).or_fail()?,
            None => Arc::new(wkb.clone()),
        });
        if self.covering.is_some() {
            let side = |side: usize| {
                Arc::new(Float64Array::from_iter_values(bounds.iter().map(|bounds| bounds.sides()[side]))) as ArrayRef
            };
            columns.push(Arc::new(StructArray::new(box_fields(), (0..4).map(side).collect(), wkb.nulls().cloned())));
        }
        RecordBatch::try_new(self.schema.clone(), columns).or_fail()
    }
}

fn box_fields() -> Fields {
    SIDES.iter().map(|side| Field::new(*side, DataType::Float64, false)).collect()
}

fn with_one_zone(field: &Field, report: &Report) -> Field {
    let name = field.name();
    match field.metadata().get(MIXED_ZONES).map(String::as_str) {
        Some("all") => {
            report.warn(format!(
                "column {name} has several time zones, and an Arrow column holds one: its instants are written in UTC"
            ));
            Field::new(name, DataType::Timestamp(TimeUnit::Millisecond, Some("UTC".into())), true)
        }
        Some(_) => {
            report.warn(format!(
                "column {name} has times with and without a zone, which no Arrow type holds: it is written as ISO text"
            ));
            field.clone()
        }
        None => field.clone(),
    }
}

/// The creation options that Parquet output takes.
#[derive(Clone, Copy)]
pub struct ParquetOptions {
    compression: Compression,
    pub row_group_rows: usize,
}

impl ParquetOptions {
    pub fn parse<'a>(options: impl Iterator<Item = &'a String>) -> Result<Self> {
        let mut parsed = Self { compression: Compression::SNAPPY, row_group_rows: 1 << 16 };
        for option in options {
            let upper = option.to_uppercase();
            match upper.split_once('=').unwrap_or_default() {
                ("COMPRESSION", "NONE" | "UNCOMPRESSED") => parsed.compression = Compression::UNCOMPRESSED,
                ("COMPRESSION", "SNAPPY") => parsed.compression = Compression::SNAPPY,
                ("COMPRESSION", "ZSTD") => parsed.compression = Compression::ZSTD(Default::default()),
                ("COMPRESSION", "GZIP") => parsed.compression = Compression::GZIP(Default::default()),
                ("COMPRESSION", "BROTLI") => parsed.compression = Compression::BROTLI(Default::default()),
                ("COMPRESSION", "LZ4" | "LZ4_RAW") => parsed.compression = Compression::LZ4_RAW,
                ("ROW_GROUP_SIZE", rows) if let Ok(rows @ 1..) = rows.parse() => parsed.row_group_rows = rows,
                _ => {
                    let known = "COMPRESSION=NONE|SNAPPY|ZSTD|GZIP|BROTLI|LZ4 and ROW_GROUP_SIZE=N";
                    return Err(Error::Usage(format!("GeoParquet output does not take {option}; it takes {known}")));
                }
            }
        }
        Ok(parsed)
    }
}

/// Encodes whole row groups, on any thread.
pub struct RowGroupEncoder {
    layout: ArrowLayout,
    factory: ArrowRowGroupWriterFactory,
}

pub struct RowGroup(Vec<ArrowColumnChunk>, pub Census);

impl RowGroupEncoder {
    pub fn encode(&self, batches: Vec<Rows>) -> Result<RowGroup> {
        let (mut writers, mut census) = (self.factory.create_column_writers(0).or_fail()?, Census::default());
        for rows in batches {
            census.add(&rows.geometry.census);
            let (batch, mut writers) = (self.layout.batch(&rows)?, writers.iter_mut());
            for (field, column) in self.layout.schema.fields().iter().zip(batch.columns()) {
                let leaves = compute_leaves(field, column).or_fail()?;
                leaves.iter().zip(&mut writers).try_for_each(|(leaf, writer)| writer.write(leaf)).or_fail()?;
            }
        }
        Ok(RowGroup(writers.into_iter().map(|writer| writer.close().or_fail()).collect::<Result<_>>()?, census))
    }
}

pub struct ParquetWriter {
    file: SerializedFileWriter<File>,
    label: String,
    census: Census,
    pub encoder: Arc<RowGroupEncoder>,
}

impl ParquetWriter {
    pub fn create(path: &Path, label: &str, layout: ArrowLayout, options: ParquetOptions) -> Result<Self> {
        // Cut geometry and its boxes do not repeat, so a dictionary for them is wasted work.
        let geometry = ColumnPath::from(layout.geometry.as_str());
        let mut properties = WriterProperties::builder()
            .set_compression(options.compression)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_write_batch_size(8192)
            .set_data_page_row_count_limit(usize::MAX)
            .set_column_dictionary_enabled(geometry.clone(), false)
            .set_column_statistics_enabled(geometry, EnabledStatistics::None);
        for (covering, side) in
            layout.covering.iter().flat_map(|covering| SIDES.map(|side| (covering.clone(), side.to_string())))
        {
            properties = properties.set_column_dictionary_enabled(ColumnPath::new(vec![covering, side]), false);
        }
        let options = ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
        let writer =
            ArrowWriter::try_new_with_options(File::create(path).writing(label)?, layout.schema.clone(), options);
        let (file, factory) = writer.and_then(ArrowWriter::into_serialized_writer).writing(label)?;
        Ok(Self {
            file,
            label: label.into(),
            census: Census::default(),
            encoder: Arc::new(RowGroupEncoder { layout, factory }),
        })
    }

    pub fn append(&mut self, RowGroup(chunks, census): RowGroup) -> Result<()> {
        self.census.add(&census);
        let mut group = self.file.next_row_group().writing(&self.label)?;
        chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group)).writing(&self.label)?;
        group.close().map(drop).writing(&self.label)
    }

    pub fn finish(mut self) -> Result<()> {
        let ArrowLayout { schema, geometry, covering, native } = &self.encoder.layout;
        if let Some(only) = native.filter(|_| self.census.rows > 0) {
            self.census.types = TypeSet::default();
            self.census.types.insert(only);
        }
        let geo = Geo::describe(
            schema,
            geometry,
            self.census.types,
            &self.census.extent,
            covering.as_deref().unwrap_or_default(),
        );
        let geo = serde_json::to_string(&geo).or_fail()?;
        // pyarrow shows only the metadata inside the stored Arrow schema, so `geo` goes there too.
        let stored =
            schema.as_ref().clone().with_metadata(std::collections::HashMap::from([("geo".to_string(), geo.clone())]));
        self.file.append_key_value_metadata(KeyValue::new(ARROW_SCHEMA_META_KEY.into(), encode_arrow_schema(&stored)));
        self.file.append_key_value_metadata(KeyValue::new("geo".into(), geo));
        self.file.close().map(drop).writing(&self.label)
    }
}

/// Writes Arrow IPC: the stream format to standard output and `.arrows`, and otherwise the file format.
pub struct IpcWriter {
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
        ArrowError::IoError(_, cause) if cause.kind() == ErrorKind::BrokenPipe => Error::Closed,
        other => Error::write(label, other),
    }
}

impl IpcWriter {
    /// With no path, writes to standard output.
    pub fn create(path: Option<&Path>, label: &str, mut layout: ArrowLayout) -> Result<Self> {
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

    pub fn append(&mut self, rows: &Rows) -> Result<()> {
        let batch = self.layout.batch(rows)?;
        let written = match &mut self.sink {
            IpcSink::File(writer) => writer.write(&batch),
            IpcSink::Stream(writer) => writer.write(&batch).and_then(|()| writer.flush()),
        };
        written.map_err(|error| ipc_error(&self.label, error))
    }

    pub fn finish(mut self) -> Result<()> {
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
    let geo = Geo::describe(&schema, &layout.geometry, TypeSet::default(), &crate::geom::Rect::EMPTY, "");
    Ok(Arc::new(
        schema.with_metadata(std::collections::HashMap::from([(
            "geo".to_string(),
            serde_json::to_string(&geo).or_fail()?,
        )])),
    ))
}
