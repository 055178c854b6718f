//! Reading GeoParquet and plain Parquet: one file or a folder, row group by row group.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::LogicalType;

use super::chunks::Chunks;
use super::parquet_folder::{self, Member, Partition};
use super::range_index::RangeIndex;
use super::{parquet_boxes, parquet_types};
use crate::error::{Cause, Fallible, catch_panic, explained, within};
use crate::gdal::config::on_several_threads;
use crate::gdal::vsi;
use crate::io::names;
use crate::io::reader::{ReadPlan, TableFacts, TableReader, TableScan};
use crate::io::table::geo_metadata::{self, Geo};
use crate::io::table::schema;
use ogrcut_kernel::Rect;

pub struct ParquetTable {
    files: Vec<Arc<ParquetFile>>,
    schema: SchemaRef,
}

struct ParquetFile {
    name: String,
    metadata: ArrowReaderMetadata,
    partitions: Vec<Partition>,
    index: Option<RangeIndex>,
    geo: Geo,
    /// Of a remote file, as it was opened.
    signature: Option<(u64, Bytes)>,
}

impl ParquetTable {
    pub fn open(members: Vec<Member>) -> Fallible<(Box<dyn TableReader>, TableFacts)> {
        let blame = |member: &str, cause: Cause| if member.is_empty() { cause } else { within(member, cause) };
        let load = |(name, member): &Member| {
            let load = || {
                let file = Chunks::open(name)?;
                let signature = names::is_remote(name).then(|| file.signature()).transpose().map_err(damaged)?;
                let footer = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new()).map_err(damaged)?;
                Ok((parquet_types::far_times(name, &footer).map_err(damaged)?, (footer, signature)))
            };
            load().map_err(|cause| blame(member, cause))
        };
        let loaded = on_several_threads(&members, parquet_folder::OPENING_THREADS, load);
        let (far_times, footers): (Vec<_>, Vec<_>) = loaded.into_iter().collect::<Fallible<_>>()?;
        let far_times: Vec<_> = far_times.into_iter().flatten().collect();
        let mut files = Vec::new();
        let mut schemas = Vec::<SchemaRef>::new();
        let mut primary = None;
        let mut declared = Vec::new();
        for ((name, member), (footer, signature)) in members.into_iter().zip(footers) {
            let blame = |cause| blame(&member, cause);
            let footer = if far_times.is_empty() {
                footer
            } else {
                parquet_types::with_microseconds(&footer, &far_times).map_err(blame)?
            };
            let (file, schema) = ParquetFile::open(name, &member, footer, signature).map_err(blame)?;
            if let Some(first) = schemas.first() {
                check_same_geometry(first, &schema).map_err(blame)?;
            }
            if file.rows() > 0 {
                declared.extend(file.geo.declared_types());
            }
            primary = primary.or(Some(file.geo.primary_column.clone()).filter(|name| !name.is_empty()));
            files.push(Arc::new(file));
            schemas.push(schema);
        }
        let schema = if let [only] = &schemas[..] { only.clone() } else { schema::merge(&schemas) };
        let facts = TableFacts {
            schema: schema.clone(),
            layer: None,
            rows: Some(files.iter().map(|file| file.rows()).sum()),
            files: files.iter().filter_map(|file| names::local_path(&file.name)).collect(),
            primary,
            declared,
            crs: None,
            filters: false,
        };
        Ok((Box::new(Self { files, schema }), facts))
    }
}

fn check_same_geometry(first: &Schema, other: &Schema) -> Fallible<()> {
    for field in other.fields().iter().filter(|field| geo_metadata::encoding(field).is_some()) {
        let model = first.field_with_name(field.name()).map_err(|_| "its geometry column is not in the first file")?;
        if model.metadata() != field.metadata() {
            let same_crs =
                matches!((geo_metadata::crs(model)?, geo_metadata::crs(field)?), (Some(a), Some(b)) if a.same_as(&b));
            if !same_crs || geo_metadata::encoding(model) != geo_metadata::encoding(field) {
                return Err("its CRS or geometry encoding differs from the first file's".into());
            }
        }
    }
    Ok(())
}

/// Reads the text and binary columns that `is_wanted` as views into their pages, which saves copying them.
fn with_views(metadata: &ArrowReaderMetadata, is_wanted: impl Fn(&Field) -> bool) -> Option<ArrowReaderMetadata> {
    let stored = metadata.schema();
    let as_view = |field: &Field| match field.data_type() {
        DataType::Binary | DataType::LargeBinary if is_wanted(field) => {
            field.clone().with_data_type(DataType::BinaryView)
        }
        DataType::Utf8 | DataType::LargeUtf8 if is_wanted(field) => field.clone().with_data_type(DataType::Utf8View),
        _ => field.clone(),
    };
    let fields: Vec<Field> = stored.fields().iter().map(|field| as_view(field)).collect();
    let options =
        ArrowReaderOptions::new().with_schema(Schema::new_with_metadata(fields, stored.metadata().clone()).into());
    ArrowReaderMetadata::try_new(metadata.metadata().clone(), options).ok()
}

/// Runs of rows whose text takes about `max_bytes`. A dictionary can hold one long value for any number of rows.
fn slices(batch: &RecordBatch, max_bytes: usize) -> Vec<RecordBatch> {
    let mut slices = Vec::new();
    let mut first = 0;
    let mut sum = 0;
    for (row, bytes) in schema::text_bytes(batch).into_iter().enumerate() {
        sum += bytes;
        if sum > max_bytes || row + 1 == batch.num_rows() {
            slices.push(batch.slice(first, row + 1 - first));
            (first, sum) = (row + 1, 0);
        }
    }
    slices
}

impl ParquetFile {
    fn open(
        name: String,
        member: &str,
        metadata: ArrowReaderMetadata,
        signature: Option<(u64, Bytes)>,
    ) -> Fallible<(Self, SchemaRef)> {
        let geo = Geo::of(metadata.schema())?;
        let metadata =
            with_views(&metadata, |field| *field.name() == geo.primary_column && field.data_type().is_binary())
                .unwrap_or(metadata);
        let stored = metadata.schema();
        let mut fields = Vec::new();
        for (field, column) in stored.fields().iter().zip(metadata.parquet_schema().root_schema().get_fields()) {
            let typed = |crs: &Option<String>, edges| {
                let stored_under =
                    |key: &str| stored.metadata().get(key.strip_prefix("projjson:").unwrap_or(key)).cloned();
                let crs = crs.as_ref().map(|crs| stored_under(crs).unwrap_or_else(|| crs.replace("srid:", "EPSG:")));
                let crs = crs.filter(|crs| !crs.is_empty()).map_or_else(geo_metadata::longitude_latitude, Into::into);
                geo_metadata::mark(
                    field.as_ref().clone(),
                    "wkb",
                    if crs == "EPSG:0" { serde_json::Value::Null } else { crs },
                    edges,
                    None,
                )
            };
            let field = match column.get_basic_info().logical_type_ref() {
                Some(LogicalType::Geometry(geometry)) => typed(&geometry.crs, None),
                Some(LogicalType::Geography(geography)) => typed(&geography.crs, Some("spherical")),
                _ => field.as_ref().clone(),
            };
            if !geo.is_covering(&field) {
                fields.push(geo.apply(field));
            }
        }
        let partitions: Vec<_> =
            parquet_folder::partitions_of(member).filter(|(key, _)| stored.index_of(key).is_err()).collect();
        fields.extend(partitions.iter().map(|(key, _)| Field::new(key, DataType::Utf8, true)));
        let index =
            RangeIndex::of(stored).filter(|index| index.fits(metadata.metadata().file_metadata().num_rows() as u64));
        fields.extend(index.iter().map(RangeIndex::field));
        let metadata = with_views(&metadata, |_| true).unwrap_or(metadata);
        Ok((Self { name, metadata, partitions, index, geo, signature }, Arc::new(Schema::new(fields))))
    }

    fn rows(&self) -> u64 {
        self.metadata.metadata().row_groups().iter().map(|group| group.num_rows().max(0) as u64).sum()
    }

    fn box_of(&self, group: usize, geometry: &str) -> Option<Rect> {
        parquet_boxes::of_group(self.metadata.metadata().row_group(group), &self.geo, geometry)
    }

    /// Fails if it is remote, and no longer as it was opened.
    fn check_unchanged(&self) -> Fallible<()> {
        let Some(signature) = &self.signature else { return Ok(()) };
        vsi::forget(&self.name);
        if Chunks::open(&self.name)?.signature()? == *signature {
            return Ok(());
        }
        Err(format!("{} changed while it was being read; run again when nothing writes to it", self.name).into())
    }

    /// Reads `rows` of one row group, counted from its start.
    fn read(
        &self,
        group: usize,
        rows: std::ops::Range<u64>,
        wanted: &SchemaRef,
        plan: ReadPlan,
    ) -> Fallible<impl Iterator<Item = Fallible<RecordBatch>>> {
        let facts = self.metadata.metadata().row_group(group);
        let row_bytes = (facts.total_byte_size() / facts.num_rows().max(1)).max(1) as usize;
        let stored = self.metadata.schema();
        let places = schema::places(stored);
        let roots = schema::names(wanted)
            .filter_map(|name| places.get(name).copied().or_else(|| schema::position(stored, name)));
        let projection = ProjectionMask::roots(self.metadata.parquet_schema(), roots);
        let is_fetched = |&leaf: &usize| self.signature.is_some() && projection.leaf_included(leaf);
        let ranges = (0..facts.num_columns()).filter(is_fetched).map(|leaf| facts.column(leaf).byte_range());
        let file = Chunks::open(&self.name)?.expecting(ranges.map(|(start, length)| start..start + length).collect());
        let mut builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.metadata.clone())
            .with_projection(projection)
            .with_row_groups(vec![group])
            .with_batch_size((plan.batch_bytes / row_bytes).clamp(1, plan.batch_rows));
        if rows != (0..facts.num_rows() as u64) {
            builder = builder.with_offset(rows.start as usize).with_limit((rows.end - rows.start) as usize);
        }
        let batches = builder.build().map_err(damaged)?.flat_map(move |batch| match batch {
            Ok(batch) => slices(&batch, 4 * plan.batch_bytes).into_iter().map(Ok).collect(),
            Err(error) => vec![Err(damaged(error))],
        });
        let earlier = self.metadata.metadata().row_groups()[..group].iter().map(|group| group.num_rows() as u64);
        let mut next = if self.index.is_some() { earlier.sum::<u64>() + rows.start } else { 0 };
        Ok(batches.map(move |batch| {
            let batch = self.with_unstored_columns(batch?, next)?;
            next += batch.num_rows() as u64;
            schema::conform(&batch, wanted)
        }))
    }

    /// For a batch that starts at row `first` of the file.
    fn with_unstored_columns(&self, mut batch: RecordBatch, first: u64) -> Fallible<RecordBatch> {
        for (key, value) in &self.partitions {
            let values: StringArray = std::iter::repeat_n(value.as_ref(), batch.num_rows()).collect();
            batch = schema::with_column(batch, key, Arc::new(values))?;
        }
        Ok(match &self.index {
            Some(index) => index.add_to(batch, first)?,
            None => batch,
        })
    }
}

impl TableReader for ParquetTable {
    fn scans(&self, columns: &[String], plan: ReadPlan) -> Fallible<Vec<TableScan>> {
        Ok(self.scans_where(columns, plan, "", &|_| true)?.0)
    }

    fn stated_extent(&self, geometry: &str) -> Option<Rect> {
        let groups = self
            .files
            .iter()
            .flat_map(|file| (0..file.metadata.metadata().num_row_groups()).map(move |group| (file, group)));
        groups
            .map(|(file, group)| file.box_of(group, geometry))
            .try_fold(Rect::EMPTY, |all, bounds| Some(all.union(&bounds?)))
    }

    fn scans_where(
        &self,
        columns: &[String],
        plan: ReadPlan,
        geometry: &str,
        is_wanted: &dyn Fn(&Rect) -> bool,
    ) -> Fallible<(Vec<TableScan>, u64)> {
        let columns: HashSet<&String> = columns.iter().collect();
        let wanted = Arc::new(Schema::new(
            self.schema.fields().iter().filter(|field| columns.contains(field.name())).cloned().collect::<Vec<_>>(),
        ));
        let total = self.files.iter().map(|file| file.rows()).sum();
        let share = plan.part.map_or(0..total, |part| part.of(total));
        let mut scans = Vec::<TableScan>::new();
        let (mut next, mut passed_over) = (0, 0);
        for file in &self.files {
            // The scan that ends last has the last clone.
            let unfinished = Arc::new(());
            parquet_types::refuse_months(&file.name, &file.metadata, &wanted)?;
            for (group, facts) in file.metadata.metadata().row_groups().iter().enumerate() {
                let first = next;
                next += facts.num_rows().max(0) as u64;
                let from = share.start.max(first);
                let to = share.end.min(next);
                if from >= to {
                    continue;
                }
                if file.box_of(group, geometry).is_some_and(|bounds| !is_wanted(&bounds)) {
                    passed_over += to - from;
                    continue;
                }
                let (file, wanted, unfinished) = (file.clone(), wanted.clone(), unfinished.clone());
                scans.push(Box::new(move |emit| {
                    let mut scan = || {
                        let mut fid = from as i64;
                        for batch in file.read(group, from - first..to - first, &wanted, plan)? {
                            let batch = batch?;
                            let fids = Int64Array::from_iter_values(fid..fid + batch.num_rows() as i64);
                            fid += fids.len() as i64;
                            if !emit(fids, batch) {
                                return Ok(());
                            }
                        }
                        if fid == to as i64 {
                            Ok(())
                        } else {
                            Err(damaged("a row group has fewer rows than it claims"))
                        }
                    };
                    let outcome = catch_panic(&mut scan).unwrap_or_else(|panic| Err(damaged(panic)));
                    if Arc::into_inner(unfinished).is_some() || outcome.is_err() {
                        file.check_unchanged()?;
                    }
                    outcome
                }));
            }
        }
        Ok((scans, passed_over))
    }

    fn numbers_as_text(&self) -> Vec<(String, DataType)> {
        let mut columns = BTreeMap::<&String, Vec<&str>>::new();
        for (key, value) in self.files.iter().flat_map(|file| &file.partitions) {
            columns.entry(key).or_default().extend(value.as_deref());
        }
        let typed =
            |(key, values): (&String, Vec<&str>)| Some((key.clone(), parquet_folder::number_type(values.into_iter())?));
        columns.into_iter().filter_map(typed).collect()
    }
}

fn damaged(cause: impl Into<Cause>) -> Cause {
    let cause = cause.into();
    explained(format!("it is damaged, or not Parquet ({cause})"), cause)
}
