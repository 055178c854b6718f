//! Cutting by shards and workers: for a work folder whose features are stored, and for features in memory.

use std::sync::Arc;

use super::assign::distribute;
use super::folder::Shard;
use super::mend::Mender;
use super::planner::{Planner, Settled};
use super::schedule::Schedule;
use super::shards::Sharder;
use super::worker::clip_layers;
use super::{Assign, Launcher, Original, WorkFolder, clipped};
use crate::crs::Geodesy;
use crate::error::Result;
use crate::issues::IssueLog;
use crate::layer::{Chooser, IndexedLayer, Layer};
use crate::runtime::Run;
use ogrcut_kernel::{Rect, Shape};

/// A shard this light is clipped in about the time that it takes to write it and to start a process.
const LIGHT_WEIGHT: u64 = 500_000;

pub struct Executor {
    pub folder: WorkFolder,
    pub launcher: Launcher,
    /// Whether each overlay feature gets a shard and a process of its own.
    pub isolate: bool,
    pub run: Run,
}

impl Executor {
    pub fn kept_folder(&self) -> Option<String> {
        self.folder.is_kept().then(|| self.folder.path.display().to_string())
    }

    pub(super) fn schedule(&self, shards: &[Shard]) -> Result<Schedule<'_>> {
        Schedule::new(&self.launcher, &self.folder, shards, &self.run)
    }

    /// Clips `jobs` whose features are in memory. A single light shard is clipped in this process, unless it is to be
    /// isolated or kept.
    fn clip_all(&self, jobs: Sharder, overlay: &IndexedLayer, mode: Assign) -> Result<Vec<Shard>> {
        let Self { folder, isolate, run, .. } = self;
        let shards = jobs.pack(overlay, *isolate, mode)?;
        match &shards[..] {
            [shard] if shard.weight <= LIGHT_WEIGHT && !isolate && !folder.is_kept() => {
                clip_layers(folder, shard, jobs.into_layers(shard, overlay, run)?, run)?;
            }
            _ => {
                let schedule = self.schedule(&shards)?;
                jobs.write(&shards, overlay, run)?;
                folder.record_shards(&shards)?;
                schedule.finish()?;
            }
        }
        Ok(shards)
    }

    /// Clips each feature of a layer to the one of `frames` that is `given` for it, and mends what that detaches.
    /// Returns a shape for each row, which is empty if it has no frame.
    pub fn fit(
        &self,
        layer: Layer,
        frames: Arc<IndexedLayer>,
        given: Vec<Option<usize>>,
        original: Original,
        geodesy: Geodesy,
        log: &IssueLog,
    ) -> Result<Vec<Shape>> {
        let Self { folder, run, .. } = self;
        let chooser = Arc::new(Chooser { overlay: frames.clone(), matching: None, geodesy: Geodesy::PLANE });
        let settled = Settled::Given(given);
        let planner =
            Arc::new(Planner { mode: Assign::One, keeps_whole: false, chooser, settled, elsewhere: 0.into() });
        folder.record(None, None)?;
        let jobs = distribute(&planner, layer.features(), Rect::EMPTY, folder, log, run)?;
        let shards = self.clip_all(jobs, &frames, planner.mode)?;

        let clipped = || clipped::read(folder, &shards, layer.features());
        let names = layer.files.iter().map(|(name, _)| name.clone()).collect();
        let mender = Mender {
            overlay: &frames,
            extent: Rect::EMPTY,
            original,
            crs: layer.crs.as_ref(),
            geodesy,
            names,
            log,
            run,
        };
        let mends = mender.decide(clipped, layer.len() as u64)?;
        let fitted = run.map_all(clipped()?.collect::<Result<Vec<_>>>()?, |clipped| {
            let mut placements = clipped.placements.iter().peekable();
            let mut shapes = Vec::new();
            clipped.features.each(|feature, _| {
                if let Some(placement) = placements.next_if(|placement| placement.row == feature.row) {
                    shapes.push((
                        feature.place(),
                        mends.pieces(placement, feature)?.unwrap_or_else(|| feature.shape.clone()),
                    ));
                }
                Ok(())
            })?;
            Ok(shapes)
        })?;
        let mut all = vec![Shape::default(); layer.len()];
        fitted.into_iter().flatten().for_each(|(row, shape)| all[row] = shape);
        Ok(all)
    }
}
