//! From batches of features to the same features with statistics, or to a table of groups.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, SchemaRef};

use super::ZonalOptions;
use super::columns::{self, ZonalColumns};
use super::footprint::{FootprintFinder, Scales, Strip};
use super::groups::Groups;
use super::sample::{Needs, Sample};
use super::sampler::Sampler;
use crate::crs::{Crs, Geodesic};
use crate::error::{Context, Error, Result, Stream};
use crate::geom::{Kind, Shape};
use crate::io::input::Input;
use crate::io::raster::blocks::BlockCache;
use crate::io::table::batch::Batch;
use crate::io::table::schema;
use crate::issues::{Issue, IssueKind, IssueLog, Tally};
use crate::layer::{Parents, PieceBuffer, Preparer, Role, Sink, Tallied};
use crate::ops::grid::values::ValueColumn;
use crate::ops::grid::{GridPlan, PlacedGrid, SampledRaster};
use crate::runtime::Run;
use crate::runtime::ordered::{self, Emit};

pub struct Zoner {
    pub plan: GridPlan,
    weights: Option<ValueColumn>,
    columns: ZonalColumns,
    /// For each band.
    needs: Vec<Needs>,
    /// For each grid.
    scales: Vec<Scales>,
    preparer: Preparer,
    cache: BlockCache,
    log: IssueLog,
    run: Run,
}

/// Buffers that one batch reuses.
struct Scratch {
    /// For each grid.
    finders: Vec<FootprintFinder>,
    cells: [Vec<f64>; 2],
}

impl Zoner {
    /// The first band of `weights` is used.
    pub fn new(
        input: &Input,
        rasters: &[SampledRaster],
        weights: Option<&SampledRaster>,
        options: &ZonalOptions,
        run: &Run,
    ) -> Result<Arc<Self>> {
        let mut plan = GridPlan::of_rasters(
            input,
            &rasters.iter().chain(weights).cloned().collect::<Vec<_>>(),
            false,
            &run.report,
        )?;
        let weights = weights.and_then(|_| plan.values.pop());
        if let Some(weights) = &weights
            && let Some(other) = plan.values.iter().find(|column| column.grid != weights.grid)
        {
            return Err(Error::Usage(format!(
                "--weights {} is not on the same grid as {}; give it the same CRS, extent and cell size with gdalwarp",
                weights.raster.name, other.raster.name
            )));
        }
        let wants_sizes = !options.above.is_empty() || !options.equal.is_empty();
        let scales_of = |grid: &PlacedGrid| Scales {
            of_features: Geodesic::new(plan.crs.as_ref()),
            of_grid: Geodesic::new(grid.crs.as_ref()),
            wants_sizes,
        };
        let scales: Vec<Scales> = plan.grids.iter().map(scales_of).collect();
        if scales[0].of_features.is_none() && (wants_sizes || input.kind == Some(Kind::Line)) {
            run.report.warn(format!(
                "{} has no CRS on the Earth, so sizes are in its own units and not in metres",
                input.name
            ));
        }
        let columns = ZonalColumns::new(options);
        Ok(Arc::new(Self {
            needs: plan.values.iter().map(|column| columns.needs(options, column)).collect(),
            log: IssueLog::new(plan.crs.as_ref(), run),
            preparer: Preparer::new(input, Role::Input, run),
            cache: BlockCache::new(run.memory / 4, run.tmp_dir.clone()),
            run: run.clone(),
            plan,
            weights,
            columns,
            scales,
        }))
    }

    pub fn log(&self) -> &IssueLog {
        &self.log
    }

    /// The columns that it adds, band by band.
    pub fn fields(&self) -> Vec<Field> {
        self.plan.values.iter().flat_map(|column| self.columns.fields(&column.name)).collect()
    }

    /// The columns that follow the keys of a group.
    pub fn group_fields(&self) -> Vec<Field> {
        [vec![Field::new("features", DataType::Int64, true)], self.fields()].concat()
    }

    /// The features of `input`, whole and lazily. Their added columns are [`Self::fields`].
    pub fn features<S: Sink>(self: &Arc<Self>, input: &Input, sink: Arc<S>) -> Result<Stream<S::Output>> {
        let fields = self.fields();
        self.stream(input, move |this, batch, emit| {
            let mut buffer =
                PieceBuffer::new(sink.collector(Parents::of(&batch, &this.preparer.source_file)), &this.log);
            let mut scratch = this.scratch();
            let mut shape = Shape::default();
            let mut numbers = Vec::new();
            let mut own = Vec::new();
            for row in batch.rows() {
                own.clear();
                let add = |sampler: &Sampler, sample: Sample, strips: &[Strip]| {
                    for &statistic in &this.columns.statistics {
                        own.push(sampler.statistic(statistic, &sample, strips)?);
                    }
                    own.extend(sample.sizes.into_iter().map(Some));
                    Ok(())
                };
                if this.sample(&batch, row, &mut shape, &mut buffer.tally, &mut scratch, add)? {
                    buffer.start(row, &shape);
                    buffer.push(&shape, shape.parts(), shape.form);
                    buffer.end(false);
                    while numbers.len() < buffer.len() * fields.len() {
                        numbers.extend_from_slice(&own);
                    }
                }
                if row + 1 == batch.fids.len() || size_of_val(&numbers[..]) > this.run.share_bytes() {
                    emit(buffer.finish(columns::arrays(&fields, &std::mem::take(&mut numbers)))?)?;
                }
            }
            Ok(())
        })
    }

    /// A row for each distinct value of the columns of `input`. `table` has those, and then [`Self::group_fields`].
    pub fn groups(self: &Arc<Self>, input: &Input, table: &SchemaRef) -> Result<RecordBatch> {
        let mut groups = Groups::new(&input.schema)?;
        let sampled = self.stream(input, move |this, batch, emit| {
            let mut scratch = this.scratch();
            let mut shape = Shape::default();
            let mut tally = Tally::default();
            let mut features = Vec::new();
            let mut bytes = 0;
            for row in batch.rows() {
                let mut samples = Vec::new();
                let add = |_: &Sampler, sample: Sample, _: &[Strip]| {
                    bytes += 2 * size_of::<Sample>() + 32 * sample.distinct().unwrap_or(0);
                    samples.push(sample);
                    Ok(())
                };
                if this.sample(&batch, row, &mut shape, &mut tally, &mut scratch, add)? {
                    features.push((row, samples));
                }
                if row + 1 == batch.fids.len() || bytes > this.run.share_bytes() {
                    bytes = 0;
                    emit((
                        (batch.attributes.clone(), std::mem::take(&mut features)),
                        this.log.measure(std::mem::take(&mut tally))?,
                    ))?;
                }
            }
            Ok(())
        })?;
        for some in sampled {
            let (keys, features) = some?;
            groups.add(keys.columns(), features)?;
        }
        let (keys, numbers) = groups.finish(&self.columns.statistics)?;
        let rows = keys[0].len();
        let columns = keys.into_iter().chain(columns::arrays(&self.group_fields(), &numbers));
        let columns =
            columns.zip(table.fields()).map(|(column, field)| schema::cast(&column, field.data_type()).or_fail());
        schema::batch(table.clone(), columns.collect::<Result<_>>()?, rows).or_fail()
    }

    fn stream<U: Send + 'static>(
        self: &Arc<Self>,
        input: &Input,
        work: impl Fn(&Self, Batch, Emit<Tallied<U>>) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Stream<U>> {
        let this = self.clone();
        let advance = self.run.stage("zonal", input.rows);
        Ok(self.log.recording(ordered::ordered(&self.run, 2, input.batches(None, &self.run)?, move |batch, emit| {
            let rows = batch.fids.len() as u64;
            work(&this, batch, emit).map(|()| advance(rows))
        })))
    }

    fn scratch(&self) -> Scratch {
        Scratch {
            finders: self.plan.grids.iter().map(|_| FootprintFinder::default()).collect(),
            cells: Default::default(),
        }
    }

    /// Reads a row into `shape`, and passes on its sample of each band. False if the row has no usable feature.
    fn sample(
        &self,
        batch: &Batch,
        row: usize,
        shape: &mut Shape,
        tally: &mut Tally,
        scratch: &mut Scratch,
        mut receive: impl FnMut(&Sampler, Sample, &[Strip]) -> Result<()>,
    ) -> Result<bool> {
        if self.preparer.read(batch, row, shape, tally)?.is_none() {
            return Ok(false);
        }
        let fid = batch.fids.value(row);
        let blame = |error| {
            if let Error::Failed(cause) = error { Error::feature(&self.preparer.label, fid, cause) } else { error }
        };
        for ((finder, grid), scales) in scratch.finders.iter_mut().zip(&self.plan.grids).zip(&self.scales) {
            finder.find(grid, scales, shape).map_err(blame)?;
            if std::mem::take(&mut finder.cutter.was_unplaced) {
                let reason = format!(
                    "not sampled: it cannot be reprojected to the raster's {}",
                    Crs::describe(grid.crs.as_ref())
                );
                tally.issues.push(Issue::new(
                    IssueKind::InvalidGeometry,
                    &self.preparer.source_file,
                    fid,
                    reason,
                    Some(shape),
                ));
            }
        }
        let weights = self.weights.as_ref().map(|weights| (self.plan.values.len(), weights));
        for (values, needs) in self.plan.values.iter().enumerate().zip(&self.needs) {
            let sampler = Sampler { values, weights, needs, cache: &self.cache, run: &self.run };
            let strips = &scratch.finders[values.1.grid].strips;
            receive(&sampler, sampler.sample(strips, &mut scratch.cells)?, strips).map_err(blame)?;
        }
        Ok(true)
    }
}
