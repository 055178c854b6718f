//! Shards: GeoPackages that hold features on a boundary, with the overlay parts that they come near.
//!
//! Layer `jobs` has a row for each feature: its `row`, and the numbers of its `overlays` as text. Layer `overlay` has
//! a row for each overlay feature: its `number` and `overlay_fid`. Light overlay features share a shard.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, BinaryArray, BooleanArray, Int64Array, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Schema};

use super::folder::Shard;
use super::{Assign, WorkFolder};
use crate::error::{Context, Result, Stream};
use crate::io::gpkg::write::GpkgWriter;
use crate::io::table::batch::Batch;
use crate::io::table::column::GeometryColumn;
use crate::io::table::rows::{GeometryBuilder, Rows};
use crate::io::table::spool::{Spool, SpoolWriter};
use crate::io::writer::{LayerPlan, LayerWriter};
use crate::layer::{Feature, IndexedLayer, Polygons};
use crate::runtime::Run;
use ogrcut_kernel::{Rect, wkb};

/// Weights are in vertices. A call into GEOS costs about this many.
const JOB_WEIGHT: u64 = 100;
/// A shard this heavy takes a few seconds, beside which starting its process is little.
const SHARD_WEIGHT: u64 = 4_000_000;
/// Packing aims at no more shards than this, each of which reads the jobs once.
const MAX_PACKED: u64 = 32;

/// The two layers of a shard, as they are read.
pub struct ShardLayers {
    pub overlay: Stream<Batch>,
    pub jobs: Stream<Batch>,
}

/// What an overlay feature's jobs need.
#[derive(Default)]
struct Load {
    jobs: u64,
    weight: u64,
    /// The overlay features that the jobs are clipped to.
    overlays: BTreeSet<usize>,
}

/// A feature with its jobs.
struct JobRow {
    /// Its row among all features.
    row: i64,
    /// The overlay feature that it is filed under, if it is one job against several.
    filed: Option<i64>,
    /// The numbers of its overlay features, as text.
    overlays: String,
    wkb: Vec<u8>,
}

/// The jobs of some features.
#[derive(Default)]
pub struct Jobs {
    rows: Vec<JobRow>,
    loads: BTreeMap<usize, Load>,
    /// Overlay features and their parts that some job comes near.
    parts: BTreeSet<(usize, usize)>,
}

pub fn parse_numbers(text: &str) -> impl Iterator<Item = usize> {
    text.split(' ').filter_map(|number| number.parse().ok())
}

fn spell_numbers(numbers: impl Iterator<Item = usize>) -> String {
    numbers.map(|number| number.to_string()).collect::<Vec<_>>().join(" ")
}

impl Jobs {
    /// A job against each of `numbers`; or one against them all, `filed` under one of them.
    pub fn add<'a>(
        &mut self,
        feature: &Feature,
        numbers: &[usize],
        filed: Option<usize>,
        polygons_of: impl Fn(usize) -> Result<Polygons<'a>>,
    ) -> Result<()> {
        if numbers.is_empty() {
            return Ok(());
        }
        for &number in numbers {
            let index = polygons_of(number)?;
            let load = self.loads.entry(filed.unwrap_or(number)).or_default();
            load.jobs += u64::from(filed.is_none_or(|filed| filed == number));
            load.weight += JOB_WEIGHT + (feature.shape.xy.len() / numbers.len()) as u64;
            load.overlays.insert(number);
            self.parts.extend(index.paths_near(&feature.bounds).into_iter().map(|path| (number, index.part_of(path))));
        }
        self.rows.push(JobRow {
            row: feature.place() as i64,
            filed: filed.map(|filed| filed as i64),
            overlays: spell_numbers(numbers.iter().copied()),
            wkb: wkb::to_bytes(feature.shape),
        });
        Ok(())
    }
}

/// Gathers jobs, and once their weights are known, packs them into shards.
pub struct Sharder<'a> {
    folder: &'a WorkFolder,
    /// Of the input, which says on which longitude periods the overlay is needed.
    extent: Rect,
    spool: SpoolWriter,
    all: Jobs,
}

impl<'a> Sharder<'a> {
    pub fn new(folder: &'a WorkFolder, extent: Rect) -> Result<Self> {
        Ok(Self { folder, extent, spool: SpoolWriter::unnamed(&folder.path)?, all: Jobs::default() })
    }

    pub fn add(&mut self, Jobs { rows, loads, parts }: Jobs) -> Result<()> {
        for (number, load) in loads {
            let sum = self.all.loads.entry(number).or_default();
            sum.jobs += load.jobs;
            sum.weight += load.weight;
            sum.overlays.extend(load.overlays);
        }
        self.all.parts.extend(parts);
        let columns: [(&str, ArrayRef, bool); 4] = [
            ("row", Arc::new(Int64Array::from_iter_values(rows.iter().map(|job| job.row))), true),
            ("filed", Arc::new(rows.iter().map(|job| job.filed).collect::<Int64Array>()), true),
            ("overlays", Arc::new(StringArray::from_iter_values(rows.iter().map(|job| &job.overlays))), true),
            ("geometry", Arc::new(BinaryArray::from_iter_values(rows.iter().map(|job| &job.wkb))), true),
        ];
        if rows.is_empty() {
            Ok(())
        } else {
            self.spool.write(&RecordBatch::try_from_iter_with_nullable(columns).or_fail()?)
        }
    }

    pub fn pack(&self, overlay: &IndexedLayer, isolate: bool, mode: Assign) -> Result<Vec<Shard>> {
        let mut weights = Vec::new();
        for (&number, load) in &self.all.loads {
            weights.push((number, load.jobs, load.weight + overlay.get(number)?.shape.xy.len() as u64 / 4));
        }
        let limit =
            if isolate { 0 } else { SHARD_WEIGHT.max(weights.iter().map(|load| load.2).sum::<u64>() / MAX_PACKED) };
        let mut shards: Vec<Shard> = Vec::new();
        for (number, jobs, weight) in weights {
            let member = (number, overlay.fid(number));
            match shards.last_mut() {
                Some(shard) if shard.weight + weight <= limit => {
                    shard.jobs += jobs;
                    shard.weight += weight;
                    shard.overlays.push(member);
                }
                _ => shards.push(Shard {
                    name: format!("{:04}-fid-{}", shards.len() + 1, member.1),
                    overlays: vec![member],
                    mode,
                    jobs,
                    weight,
                }),
            }
        }
        Ok(shards)
    }

    pub fn write(self, shards: &[Shard], overlay: &IndexedLayer, run: &Run) -> Result<()> {
        let writer = self.into_writer(overlay, run)?;
        let groups: Vec<&[Shard]> = shards.chunks(shards.len().div_ceil(2 * MAX_PACKED as usize).max(1)).collect();
        run.map_all(groups, |group| writer.write_group(group)).map(drop)
    }

    /// What a worker would read from the file of a `shard` that has all the jobs. No file is written.
    pub fn into_layers(self, shard: &Shard, overlay: &IndexedLayer, run: &Run) -> Result<ShardLayers> {
        let writer = self.into_writer(overlay, run)?;
        let overlay = small_batches(&writer.overlay_rows(shard)?.to_batch()?);
        let jobs = writer.jobs.read()?.map(|jobs| Ok(small_batches(&jobs?))).collect::<Result<Vec<_>>>()?.concat();
        Ok(ShardLayers { overlay: Box::new(overlay.into_iter().map(Ok)), jobs: Box::new(jobs.into_iter().map(Ok)) })
    }

    fn into_writer(self, overlay: &'a IndexedLayer, run: &'a Run) -> Result<ShardWriter<'a>> {
        let Self { folder, extent, spool, all } = self;
        Ok(ShardWriter { folder, extent, jobs: spool.finish()?, all, overlay, run })
    }
}

/// Rows whose last column is WKB, in batches so small that even a light shard keeps all threads busy.
fn small_batches(rows: &RecordBatch) -> Vec<Batch> {
    const ROWS: usize = 8;
    let batch_from = |first: usize| {
        let end = rows.num_rows().min(first + ROWS);
        let (attributes, wkb) = Rows::split_batch(rows.slice(first, end - first));
        Batch { fids: (first as i64..end as i64).collect(), attributes, geometry: GeometryColumn::Bytes(wkb) }
    };
    (0..rows.num_rows()).step_by(ROWS).map(batch_from).collect()
}

struct ShardWriter<'a> {
    folder: &'a WorkFolder,
    extent: Rect,
    jobs: Spool,
    all: Jobs,
    overlay: &'a IndexedLayer,
    run: &'a Run,
}

/// The jobs of a spooled batch that are for the given overlay features, in the same form.
fn select(batch: &RecordBatch, members: &HashMap<usize, i64>) -> Result<RecordBatch> {
    let filed = batch["filed"].as_primitive::<Int64Type>();
    let overlays = batch["overlays"].as_string::<i32>();
    let own = |(filed, text): (Option<i64>, Option<&str>)| match filed {
        Some(filed) => text.filter(|_| members.contains_key(&(filed as usize))).map(String::from),
        None => Some(spell_numbers(parse_numbers(text?).filter(|number| members.contains_key(number))))
            .filter(|own| !own.is_empty()),
    };
    let own: StringArray = filed.iter().zip(overlays).map(own).collect();
    let has_job: BooleanArray = own.iter().map(|own| Some(own.is_some())).collect();
    let (schema, mut columns, _) = batch.clone().into_parts();
    columns[schema.index_of("overlays").or_fail()?] = Arc::new(own);
    arrow_select::filter::filter_record_batch(&RecordBatch::try_new(schema, columns).or_fail()?, &has_job).or_fail()
}

impl ShardWriter<'_> {
    /// With thousands of shards, each group first takes its own jobs aside, so that not every shard reads them all.
    fn write_group(&self, group: &[Shard]) -> Result<()> {
        if let [shard] = group {
            return self.write(shard, &self.jobs);
        }
        let members = group.iter().flat_map(|shard| shard.overlays.clone()).collect();
        let mut aside = SpoolWriter::unnamed(&self.folder.path)?;
        self.jobs.read()?.try_for_each(|batch| aside.write(&select(&batch?, &members)?))?;
        let aside = aside.finish()?;
        group.iter().try_for_each(|shard| self.write(shard, &aside))
    }

    fn write(&self, shard: &Shard, jobs: &Spool) -> Result<()> {
        let path = self.folder.shard(&shard.name);
        let label = Spool::Named(path.clone()).to_string();
        let mut file = Box::new(GpkgWriter::new(&path, &[], &label, self.run));
        let options = ["SPATIAL_INDEX=NO".into()];

        let members: HashMap<usize, i64> = shard.overlays.iter().copied().collect();
        let job_columns =
            Schema::new(vec![Field::new("row", DataType::Int64, true), Field::new("overlays", DataType::Utf8, true)]);
        let own_jobs = jobs.read()?.map(move |batch| {
            let mut batch = select(&batch?, &members)?;
            batch.remove_column(batch.schema().index_of("filed").or_fail()?);
            Rows::from_batch(batch)
        });
        file.write_layer(
            &LayerPlan { options: &options, ..LayerPlan::new("jobs", &job_columns, None) },
            Box::new(own_jobs),
        )?;

        let overlay = self.overlay_rows(shard)?;
        let overlay_columns = overlay.attributes.schema();
        let plan = LayerPlan { options: &options, ..LayerPlan::new("overlay", &overlay_columns, None) };
        file.write_layer(&plan, Box::new(std::iter::once(Ok(overlay))))?;
        file.close()
    }

    /// The overlay features of a shard's jobs, each with only the parts that some job comes near.
    fn overlay_rows(&self, shard: &Shard) -> Result<Rows> {
        let numbers: BTreeSet<usize> =
            shard.overlays.iter().flat_map(|(member, _)| &self.all.loads[member].overlays).copied().collect();
        let mut geometry = GeometryBuilder::default();
        for &number in &numbers {
            let parts = self.all.parts.range((number, 0)..(number + 1, 0)).map(|&(_, part)| part);
            geometry.push_shape(Some(&self.overlay.seen_from(&self.extent, number)?.shape.select(parts)));
        }
        let columns: [(&str, ArrayRef); 2] = [
            ("number", Arc::new(numbers.iter().map(|&number| number as i64).collect::<Int64Array>())),
            ("overlay_fid", Arc::new(numbers.iter().map(|&number| self.overlay.fid(number)).collect::<Int64Array>())),
        ];
        Ok(Rows { attributes: RecordBatch::try_from_iter(columns).or_fail()?, geometry: geometry.finish()? })
    }
}
