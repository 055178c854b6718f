//! Writing GeoParquet 1.1.

use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_row::{RowConverter, SortField};
use foldhash::HashSet;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves,
};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, ArrowWriter, encode_arrow_schema};
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnDescPtr, ColumnPath};

use super::output_schema::{ArrowLayout, SIDES};
use super::parquet_geometry::{WkbChunk, WkbColumnWriter};
use crate::error::{Context, Error, Result, Stream};
use crate::io::table::geo_metadata::Geo;
use crate::io::table::rows::{GeometryStats, Rows};
use crate::io::writer::{LayerPlan, LayerWriter};
use crate::options::GeometryEncoding;
use crate::runtime::{Run, ordered};
use ogrcut_kernel::TypeSet;

/// A wider table has so few rows in a group that dictionaries would take far more memory than they save space.
const MAX_DICTIONARIES: usize = 512;

/// A chunk of WKB is appended in small pieces, which are written this many bytes at a time.
const WRITE_BYTES: usize = 1 << 18;

/// The creation options that Parquet output takes.
#[derive(Clone, Copy)]
pub struct ParquetOptions {
    compression: Compression,
    row_group_rows: usize,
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

pub struct ParquetOutput {
    pub path: PathBuf,
    pub label: String,
    pub encoding: GeometryEncoding,
    pub options: ParquetOptions,
    pub run: Run,
}

impl LayerWriter for ParquetOutput {
    fn streams(&self) -> bool {
        self.encoding == GeometryEncoding::Wkb
    }

    fn write_layer(&mut self, plan: &LayerPlan, rows: Stream<Rows>) -> Result<()> {
        let layout = ArrowLayout::new(plan, self.encoding, &self.label, &self.run.report)?.for_parquet();
        let mut groups = row_groups(rows, self.options.row_group_rows, self.run.share_bytes()).peekable();
        let first = groups.peek().and_then(|group| group.as_deref().ok()).unwrap_or_default();
        let mut writer = ParquetWriter::create(&self.path, &self.label, layout, self.options, first)?;
        let encoder = writer.encoder.clone();
        for group in ordered::map(&self.run, groups, move |group| encoder.encode(group)) {
            writer.append(group?)?;
        }
        writer.finish()
    }

    fn close(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

/// Gathers batches into groups of up to `max_rows` rows, or about `max_bytes`.
fn row_groups(
    mut rows: Stream<Rows>,
    max_rows: usize,
    max_bytes: usize,
) -> impl Iterator<Item = Result<Vec<Rows>>> + Send {
    let mut rest: Option<Rows> = None;
    let mut next_group = move || {
        let mut group = Vec::new();
        let mut count = 0;
        let mut bytes = 0;
        while count < max_rows && bytes < max_bytes {
            let Some(mut batch) = rest.take().map(Ok).or_else(|| rows.next()).transpose()? else { break };
            rest = batch.split_off(max_rows - count);
            count += batch.attributes.num_rows();
            bytes += batch.byte_count();
            group.push(batch);
        }
        Ok((!group.is_empty()).then_some(group))
    };
    std::iter::from_fn(move || next_group().transpose())
}

/// Whether some batches start with many rows that all differ in the attribute at that `place`, as ids and measures do.
fn never_repeats(batches: &[Rows], place: usize) -> bool {
    const SAMPLE_ROWS: usize = 1024;
    let first = batches.first().and_then(|rows| rows.attributes.columns().get(place));
    let data_type = first.map(|column| column.data_type().clone()).filter(|data_type| !data_type.is_nested());
    let Some(Ok(converter)) = data_type.map(|data_type| RowConverter::new(vec![SortField::new(data_type)])) else {
        return false;
    };
    let mut sample = converter.empty_rows(SAMPLE_ROWS, 0);
    for column in batches.iter().map(|rows| rows.attributes.column(place)) {
        let wanted = column.slice(0, column.len().min(SAMPLE_ROWS - sample.num_rows()));
        if converter.append(&mut sample, &[wanted]).is_err() {
            return false;
        }
    }
    sample.iter().collect::<HashSet<_>>().len() == SAMPLE_ROWS
}

/// Encodes whole row groups, on any thread.
struct RowGroupEncoder {
    layout: ArrowLayout,
    factory: ArrowRowGroupWriterFactory,
    /// Set if the geometry is WKB under Snappy, which we encode ourselves.
    wkb: Option<Leaf>,
}

struct Leaf {
    place: usize,
    column: ColumnDescPtr,
}

enum Chunk {
    Arrow(ArrowColumnChunk),
    Wkb(WkbChunk),
}

struct RowGroup(Vec<Chunk>, GeometryStats);

impl RowGroupEncoder {
    fn encode(&self, batches: Vec<Rows>) -> Result<RowGroup> {
        let mut writers = self.factory.create_column_writers(0).or_fail()?;
        let bytes = batches.iter().map(Rows::byte_count).sum();
        let mut wkb_writer = self.wkb.as_ref().map(|leaf| WkbColumnWriter::new(leaf.column.clone(), bytes));
        let mut stats = GeometryStats::default();
        for rows in batches {
            stats.add(&rows.geometry.stats);
            let batch = self.layout.batch(&rows)?;
            let mut writers = writers.iter_mut().enumerate();
            for (field, column) in self.layout.schema.fields().iter().zip(batch.columns()) {
                for (leaf, (place, writer)) in compute_leaves(field, column).or_fail()?.iter().zip(&mut writers) {
                    match wkb_writer.as_mut().filter(|_| self.is_wkb(place)) {
                        Some(wkb_writer) => wkb_writer.write(&rows.geometry.wkb).or_fail()?,
                        None => writer.write(leaf).or_fail()?,
                    }
                }
            }
        }
        let close = |(place, writer): (usize, ArrowColumnWriter)| match wkb_writer.take_if(|_| self.is_wkb(place)) {
            Some(wkb_writer) => wkb_writer.close().map(Chunk::Wkb).or_fail(),
            None => writer.close().map(Chunk::Arrow).or_fail(),
        };
        Ok(RowGroup(writers.into_iter().enumerate().map(close).collect::<Result<_>>()?, stats))
    }

    fn is_wkb(&self, place: usize) -> bool {
        self.wkb.as_ref().is_some_and(|leaf| leaf.place == place)
    }
}

struct ParquetWriter {
    file: SerializedFileWriter<BufWriter<File>>,
    label: String,
    stats: GeometryStats,
    encoder: Arc<RowGroupEncoder>,
}

impl ParquetWriter {
    /// The `first` rows show which columns gain from a dictionary.
    fn create(path: &Path, label: &str, layout: ArrowLayout, options: ParquetOptions, first: &[Rows]) -> Result<Self> {
        let has_dictionaries = layout.schema.fields().len() <= MAX_DICTIONARIES;
        // Cut geometry and its boxes do not repeat, so a dictionary for them is wasted work.
        let mut properties = WriterProperties::builder()
            .set_compression(options.compression)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_dictionary_enabled(has_dictionaries)
            .set_offset_index_disabled(true)
            .set_write_batch_size(8192)
            .set_data_page_row_count_limit(usize::MAX);
        if let Some(geometry) = layout.geometry.as_deref().map(ColumnPath::from) {
            properties = properties
                .set_column_dictionary_enabled(geometry.clone(), false)
                .set_column_statistics_enabled(geometry, EnabledStatistics::None);
        }
        let sides =
            layout.covering.iter().flat_map(|covering| SIDES.map(|side| vec![covering.clone(), side.to_string()]));
        let columns = layout.schema.fields().iter().enumerate();
        let distinct = columns.filter(|&(place, _)| has_dictionaries && never_repeats(first, place));
        for column in sides.chain(distinct.map(|(_, field)| vec![field.name().clone()])).map(ColumnPath::new) {
            properties = properties.set_column_dictionary_enabled(column, false);
        }
        let settings = ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
        let file = BufWriter::with_capacity(WRITE_BYTES, File::create(path).writing(label)?);
        let writer = ArrowWriter::try_new_with_options(file, layout.schema.clone(), settings);
        let (file, factory) = writer.and_then(ArrowWriter::into_serialized_writer).writing(label)?;
        let is_snappy_wkb = options.compression == Compression::SNAPPY && layout.native.is_none();
        let mut leaves =
            file.schema_descr().columns().iter().cloned().enumerate().map(|(place, column)| Leaf { place, column });
        let wkb = leaves.find(|leaf| is_snappy_wkb && leaf.column.path().parts() == layout.geometry.as_slice());
        Ok(Self {
            file,
            label: label.into(),
            stats: GeometryStats::default(),
            encoder: Arc::new(RowGroupEncoder { layout, factory, wkb }),
        })
    }

    fn append(&mut self, RowGroup(chunks, stats): RowGroup) -> Result<()> {
        self.stats.add(&stats);
        let mut group = self.file.next_row_group().writing(&self.label)?;
        for chunk in chunks {
            let appended = match chunk {
                Chunk::Arrow(chunk) => chunk.append_to_row_group(&mut group),
                Chunk::Wkb(WkbChunk { pages, facts }) => group.append_column(&pages, facts),
            };
            appended.writing(&self.label)?;
        }
        group.close().map(drop).writing(&self.label)
    }

    fn finish(mut self) -> Result<()> {
        let ArrowLayout { schema, geometry, covering, native } = &self.encoder.layout;
        let Some(geometry) = geometry else {
            self.file
                .append_key_value_metadata(KeyValue::new(ARROW_SCHEMA_META_KEY.into(), encode_arrow_schema(schema)));
            return self.file.close().map(drop).writing(&self.label);
        };
        if let Some(only) = native.filter(|_| self.stats.rows > 0) {
            self.stats.types = TypeSet::default();
            self.stats.types.insert(only);
        }
        let geo = Geo::describe(
            schema,
            geometry,
            self.stats.types,
            &self.stats.extent,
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
