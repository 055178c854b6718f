//! Shards: GeoPackages that hold features on a boundary, with the overlay parts that they come near.
//!
//! Layer `jobs` has a row for each feature: its `row`, and the numbers of its `overlays` as text. Layer `overlay` has
//! a row for each overlay feature: its `number` and `overlay_fid`. Light overlay features share a shard.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, BinaryArray, Int64Array, RecordBatch, StringArray};
use arrow_schema::SchemaRef;

use super::folder::{Folder, Shard};
use super::inputs::Features;
use super::subject::Subject;
use crate::error::{Context, Result};
use crate::geom::wkb::{self, TypeSet};
use crate::io::ogr_write::{LayerPlan, OgrWriter};
use crate::io::spool::{Spool, SpoolWriter};
use crate::pipeline::resident::Resident;
use crate::pipeline::{Run, ordered};
use crate::summary::Report;

/// Weights are in vertices. A call into GEOS costs about this many.
const JOB_WEIGHT: u64 = 100;
/// A shard this heavy takes a few seconds, beside which starting its process is little.
const SHARD_WEIGHT: u64 = 4_000_000;
/// Packing aims at no more shards than this, each of which reads the jobs once.
const MAX_PACKED: u64 = 32;

/// What an overlay feature's jobs need.
#[derive(Default)]
struct Load {
    jobs: u64,
    weight: u64,
    /// The overlay features that the jobs are clipped to.
    overlays: BTreeSet<usize>,
}

/// The jobs of some features.
#[derive(Default)]
pub struct Jobs {
    /// Row, the overlay feature that it is filed under if it is one job, its overlay features, and its WKB.
    rows: Vec<(i64, Option<i64>, String, Vec<u8>)>,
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
    pub fn add(
        &mut self,
        features: &Features,
        row: usize,
        subject: &Subject,
        numbers: &[usize],
        filed: Option<usize>,
        overlay: &Resident,
    ) -> Result<()> {
        for &number in numbers {
            let (index, load) = (overlay.get(number)?, self.loads.entry(filed.unwrap_or(number)).or_default());
            load.jobs += u64::from(filed.is_none_or(|filed| filed == number));
            load.weight += JOB_WEIGHT + (subject.shape.xy.len() / numbers.len()) as u64;
            load.overlays.insert(number);
            self.parts.extend(index.paths_near(&subject.bounds).into_iter().map(|path| (number, index.part_of(path))));
        }
        let wkb = features.wkb.value(row).to_vec();
        self.rows.push((
            (features.first + row as u64) as i64,
            filed.map(|filed| filed as i64),
            spell_numbers(numbers.iter().copied()),
            wkb,
        ));
        Ok(())
    }
}

/// Gathers jobs, and once their weights are known, packs them into shards.
pub struct Sharder<'a> {
    folder: &'a Folder,
    spool: SpoolWriter,
    all: Jobs,
}

impl<'a> Sharder<'a> {
    pub fn new(folder: &'a Folder) -> Result<Self> {
        Ok(Self { folder, spool: SpoolWriter::unnamed(&folder.path)?, all: Jobs::default() })
    }

    pub fn add(&mut self, Jobs { rows, loads, parts }: Jobs) -> Result<()> {
        for (number, load) in loads {
            let sum = self.all.loads.entry(number).or_default();
            (sum.jobs, sum.weight) = (sum.jobs + load.jobs, sum.weight + load.weight);
            sum.overlays.extend(load.overlays);
        }
        self.all.parts.extend(parts);
        let columns: [(&str, ArrayRef, bool); 4] = [
            ("row", Arc::new(Int64Array::from_iter_values(rows.iter().map(|job| job.0))), true),
            ("filed", Arc::new(rows.iter().map(|job| job.1).collect::<Int64Array>()), true),
            ("overlays", Arc::new(StringArray::from_iter_values(rows.iter().map(|job| &job.2))), true),
            ("geometry", Arc::new(BinaryArray::from_iter_values(rows.iter().map(|job| &job.3))), true),
        ];
        if rows.is_empty() {
            Ok(())
        } else {
            self.spool.write(&RecordBatch::try_from_iter_with_nullable(columns).or_fail()?)
        }
    }

    pub fn pack(&self, overlay: &Resident, isolate: bool) -> Result<Vec<Shard>> {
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
                    (shard.jobs, shard.weight) = (shard.jobs + jobs, shard.weight + weight);
                    shard.overlays.push(member);
                }
                _ => shards.push(Shard {
                    name: format!("{:04}-fid-{}", shards.len() + 1, member.1),
                    overlays: vec![member],
                    jobs,
                    weight,
                }),
            }
        }
        Ok(shards)
    }

    pub fn write(self, shards: &[Shard], overlay: &Arc<Resident>, run: &Run) -> Result<()> {
        let (folder, jobs) = (Folder::at(&self.folder.path), self.spool.finish()?);
        let writer = ShardWriter { folder, jobs, all: self.all, overlay: overlay.clone() };
        let groups: Vec<_> = shards
            .chunks(shards.len().div_ceil(2 * MAX_PACKED as usize).max(1))
            .map(|group| Ok(group.to_vec()))
            .collect();
        ordered::map(run, groups.into_iter(), move |group| writer.write_group(&group)).collect()
    }
}

struct ShardWriter {
    folder: Folder,
    jobs: Spool,
    all: Jobs,
    overlay: Arc<Resident>,
}

/// The jobs of a spooled batch that are for the given overlay features, in the same form.
fn select(batch: &RecordBatch, members: &HashMap<usize, i64>) -> Result<RecordBatch> {
    let (filed, overlays) = (batch.column(1).as_primitive::<Int64Type>(), batch.column(2).as_string::<i32>());
    let own = |(filed, text): (Option<i64>, Option<&str>)| match filed {
        Some(filed) => text.filter(|_| members.contains_key(&(filed as usize))).map(String::from),
        None => Some(spell_numbers(parse_numbers(text?).filter(|number| members.contains_key(number))))
            .filter(|own| !own.is_empty()),
    };
    let (schema, mut columns, _) = batch.clone().into_parts();
    columns[2] = Arc::new(filed.iter().zip(overlays).map(own).collect::<StringArray>());
    let has_job: arrow_array::BooleanArray =
        columns[2].as_string::<i32>().iter().map(|own| Some(own.is_some())).collect();
    arrow_select::filter::filter_record_batch(&RecordBatch::try_new(schema, columns).or_fail()?, &has_job).or_fail()
}

impl ShardWriter {
    /// With thousands of shards, each group first takes its own jobs aside, so that not every shard reads them all.
    fn write_group(&self, group: &[Shard]) -> Result<()> {
        if let [shard] = group {
            return self.write(shard, &self.jobs);
        }
        let (members, mut aside) =
            (group.iter().flat_map(|shard| shard.overlays.clone()).collect(), SpoolWriter::unnamed(&self.folder.path)?);
        self.jobs.read()?.try_for_each(|batch| aside.write(&select(&batch?, &members)?))?;
        let aside = aside.finish()?;
        group.iter().try_for_each(|shard| self.write(shard, &aside))
    }

    fn write(&self, shard: &Shard, jobs: &Spool) -> Result<()> {
        let path = self.folder.shard(&shard.name);
        let file = OgrWriter::create(
            "GPKG",
            &path.to_string_lossy(),
            &[],
            &Spool::Named(path.clone()).to_string(),
            &Report::default(),
        )?;
        let members: HashMap<usize, i64> = shard.overlays.iter().copied().collect();
        let own = |batch: Result<RecordBatch>| {
            let batch = select(&batch?, &members)?;
            Ok((batch.project(&[0, 2]).or_fail()?, batch.column(3).as_binary().clone()))
        };
        write_layer(&file, "jobs", jobs.read()?.map(own))?;

        let numbers: BTreeSet<usize> =
            members.keys().flat_map(|member| &self.all.loads[member].overlays).copied().collect();
        let near_parts = |&number: &usize| {
            let parts = self.all.parts.range((number, 0)..(number + 1, 0)).map(|part| part.1);
            let ids = [("number", number as i64), ("overlay_fid", self.overlay.fid(number))]
                .map(|(name, id)| (name, Arc::new(Int64Array::from(vec![id])) as ArrayRef));
            let wkb = wkb::to_bytes(&self.overlay.get(number)?.shape.select(parts));
            Ok((RecordBatch::try_from_iter(ids).or_fail()?, BinaryArray::from_iter_values([wkb])))
        };
        write_layer(&file, "overlay", numbers.iter().map(near_parts))?;
        file.close()
    }
}

/// `batches` are never none, and the first gives the columns.
fn write_layer(
    file: &OgrWriter,
    name: &str,
    batches: impl Iterator<Item = Result<(RecordBatch, BinaryArray)>>,
) -> Result<()> {
    let mut batches = batches.peekable();
    let schema: SchemaRef = match batches.peek() {
        Some(Ok((attributes, _))) => attributes.schema(),
        _ => return batches.try_for_each(|batch| batch.map(drop)),
    };
    let options = ["SPATIAL_INDEX=NO".into()];
    file.write_layer(
        &LayerPlan {
            name,
            schema: &schema,
            crs: None,
            types: TypeSet::default(),
            geometry_column: None,
            options: &options,
        },
        batches,
    )
}
