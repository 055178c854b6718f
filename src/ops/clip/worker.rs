//! What a worker process does: clip the jobs of one shard, and leave their results beside it in the same order.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, RecordBatch};

use super::folder::Shard;
use super::planner::cut;
use super::shards::{ShardLayers, parse_numbers};
use super::{Assign, WorkFolder};
use crate::error::{Context, Error, Result, listed};
use crate::flag::STEP_ASSIGN;
use crate::io::input::Input;
use crate::io::table::batch::Batch;
use crate::io::table::column::Decoded;
use crate::io::table::rows::GeometryBuilder;
use crate::io::table::spool::SpoolWriter;
use crate::options::Source;
use crate::runtime::cleanup::TemporaryFolder;
use crate::runtime::scratch_label;
use crate::runtime::{Run, ordered};
use crate::system;
use ogrcut_kernel::clip::subject::Subject;
use ogrcut_kernel::{GeometryError, Indexed, Shape};

/// Few, since each job is a call into GEOS.
const JOBS_IN_BATCH: usize = 128;

/// The shards of a work folder whose `assign` step has run, by name.
pub fn shard_names(work_folder: &Path) -> Result<Vec<String>> {
    Ok(WorkFolder::at(work_folder).shards()?.into_iter().map(|shard| shard.name).collect())
}

/// Clips one shard of a work folder, unless that is already done. Its result appears whole or not at all.
pub fn clip_shard(work_folder: &Path, name: &str, run: &Run) -> Result<()> {
    let folder = WorkFolder::at(work_folder);
    let mut run = run.clone();
    run.batch_rows = JOBS_IN_BATCH;
    let shards = folder.shards()?;
    let Some(shard) = shards.iter().find(|shard| shard.name == name) else {
        return Err(Error::Usage(format!(
            "{} has no shard {name}; its shards are {}",
            work_folder.display(),
            listed(shards.iter().map(|shard| &shard.name))
        )));
    };
    if folder.result(name).exists() {
        return Ok(());
    }
    let layer = |layer: &str| {
        let source = Source { layer: Some(layer.into()), ..Source::new(folder.shard(name).to_string_lossy()) };
        Input::open(&source, "", &run.report)?.batches(None, &run)
    };
    clip_layers(&folder, shard, ShardLayers { overlay: layer("overlay")?, jobs: layer("jobs")? }, &run)
}

/// Clips the jobs of a shard, and leaves its result in the folder.
pub fn clip_layers(folder: &WorkFolder, shard: &Shard, layers: ShardLayers, run: &Run) -> Result<()> {
    let mut overlays = HashMap::new();
    for indexed in ordered::map(run, layers.overlay, |batch| index_overlays(&batch)) {
        overlays.extend(indexed?);
    }
    let (name, mode, label) = (&shard.name, shard.mode, scratch_label(&folder.path));
    let advance = run.stage("clip", Some(shard.jobs));
    let aside = TemporaryFolder::new(&folder.path, ".unfinished-").writing(&label)?;
    let mut results = SpoolWriter::create(&aside.path().join(name))?;
    for batch in ordered::map(run, layers.jobs, move |batch| clip_jobs(&batch, &overlays, mode)) {
        let batch = batch?;
        results.write(&batch)?;
        advance(batch.num_rows() as u64);
    }
    results.finish()?;
    system::rename(&aside.path().join(name), &folder.result(name)).writing(label)
}

/// Each overlay feature by its number, with its FID.
type Overlays = HashMap<usize, (i64, Indexed<'static>)>;

fn shape_in(batch: &Batch, row: usize) -> Result<Shape> {
    let mut shape = Shape::default();
    if batch.geometry.read(row, &mut shape) == Decoded::Shape { Ok(shape) } else { Err(damaged()) }
}

fn damaged() -> Error {
    Error::Failed(format!("the shard is damaged; run {STEP_ASSIGN} again"))
}

fn index_overlays(batch: &Batch) -> Result<Overlays> {
    let [numbers, fids] = ["number", "overlay_fid"].map(|column| batch.attributes[column].as_primitive::<Int64Type>());
    batch
        .rows()
        .map(|row| Ok((numbers.value(row) as usize, (fids.value(row), Indexed::owning(shape_in(batch, row)?)))))
        .collect()
}

fn clip_jobs(batch: &Batch, overlays: &Overlays, mode: Assign) -> Result<RecordBatch> {
    let rows = batch.attributes["row"].as_primitive::<Int64Type>();
    let numbers = batch.attributes["overlays"].as_string::<i32>();
    let mut results = GeometryBuilder::default();
    for job in batch.rows() {
        let shape = shape_in(batch, job)?;
        let subject = Subject::new(&shape, shape.bounds());
        let against = parse_numbers(numbers.value(job)).map(|number| overlays.get(&number));
        let against: Vec<_> = against.collect::<Option<_>>().ok_or_else(damaged)?;
        let mut add = |fid: i64, pieces: Result<Shape, GeometryError>| {
            let blame =
                |cause| Error::Failed(format!("overlay FID {fid} and input row {} (from 0): {cause}", rows.value(job)));
            pieces.map(|pieces| results.push_shape(Some(&pieces))).map_err(blame)
        };
        if mode.is_whole_overlay() {
            let all: Vec<&Indexed> = against.iter().map(|overlay| &overlay.1).collect();
            add(against.first().ok_or_else(damaged)?.0, cut(mode, &subject, &all))?;
        } else {
            against.iter().try_for_each(|(fid, overlay)| add(*fid, cut(mode, &subject, &[overlay])))?;
        }
    }
    RecordBatch::try_from_iter([("pieces", Arc::new(results.finish()?.wkb) as ArrayRef)]).or_fail()
}
