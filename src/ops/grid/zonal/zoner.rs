//! Giving each feature, or each group of features, its statistics.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use super::columns::{self, ZonalColumns};
use super::footprint::{FootprintFinder, Scales, Strip};
use super::groups::Groups;
use super::sample::{Needs, Sample};
use super::sampler::Sampler;
use super::{CellWeight, Statistic, ZonalOptions, weights};
use crate::crs::{Crs, Ground};
use crate::error::{Context, Result, Stream};
use crate::geom::{Kind, Shape, measure};
use crate::io::input::Input;
use crate::io::raster::blocks::BlockCache;
use crate::io::table::rows::Rows;
use crate::io::table::schema;
use crate::issues::{Issue, IssueKind, IssueLog, Tally};
use crate::layer::{Feature, FeatureStream, Features, Operation, Outlet, Piece};
use crate::ops::grid::values::ValueColumn;
use crate::ops::grid::{GridPlan, PlacedGrid, SampledRaster};
use crate::runtime::Run;

/// Its added columns are [`Self::fields`].
pub struct Zoner {
    pub plan: GridPlan,
    /// For each band, or none.
    weights: Vec<ValueColumn>,
    columns: ZonalColumns,
    /// For each band.
    needs: Vec<Needs>,
    /// For each grid.
    scales: Vec<Scales>,
    is_by_area: bool,
    cache: BlockCache,
    run: Run,
}

/// Buffers that one batch reuses.
pub struct Scratch {
    /// For each grid.
    finders: Vec<FootprintFinder>,
    cells: [Vec<f64>; 2],
    numbers: Vec<Option<f64>>,
}

impl Zoner {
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
        let weights = plan.values.split_off(plan.values.len() - weights.map_or(0, |weights| weights.bands.len()));
        let weights = weights::for_each(&plan.values, &weights)?;
        let wants_sizes = !options.above.is_empty() || !options.equal.is_empty();
        let is_by_area = options.cell_weight == CellWeight::Area && options.weights.is_none();
        let scales_of = |grid: &PlacedGrid| Scales {
            of_features: Ground::of(plan.crs.as_ref()),
            of_grid: Ground::of(grid.crs.as_ref()),
            wants_sizes: wants_sizes || is_by_area || options.statistics.contains(&Statistic::Coverage),
        };
        let scales: Vec<Scales> = plan.grids.iter().map(scales_of).collect();
        if !scales[0].of_features.is_earth() && (wants_sizes || input.kind == Some(Kind::Line)) {
            run.report.warn(format!(
                "{} has no CRS on the Earth, so sizes are in its own units and not in metres",
                input.name
            ));
        }
        let columns = ZonalColumns::new(options);
        Ok(Arc::new(Self {
            needs: plan.values.iter().map(|column| columns.needs(options, column)).collect(),
            is_by_area,
            cache: BlockCache::new(run.memory / 4, run.tmp_dir.clone()),
            run: run.clone(),
            plan,
            weights,
            columns,
            scales,
        }))
    }

    /// The columns that it adds, band by band.
    pub fn fields(&self) -> Vec<Field> {
        self.plan.values.iter().flat_map(|column| self.columns.fields(&column.name)).collect()
    }

    fn bands(&self) -> impl Iterator<Item = &ValueColumn> {
        self.plan.values.iter().chain(&self.weights)
    }

    /// The columns that follow the keys of a group.
    pub fn group_fields(&self) -> Vec<Field> {
        [vec![Field::new("features", DataType::Int64, true)], self.fields()].concat()
    }

    /// A row for each distinct value of the `keys`, which are the columns of `features`. `table` has those, and then
    /// [`Self::group_fields`].
    pub fn groups(
        self: &Arc<Self>,
        features: FeatureStream,
        keys: &Schema,
        table: &SchemaRef,
        log: &IssueLog,
    ) -> Result<RecordBatch> {
        let mut groups = Groups::new(keys)?;
        let (this, shared) = (self.clone(), log.clone());
        let sampled = log.recording(features.scan(Self::STAGE, &self.run, move |features, emit| {
            let mut scratch = this.scratch(&features)?;
            let (mut sampled, mut bytes) = (Vec::new(), 0);
            let tally = features.each(|feature, tally| {
                let mut samples = Vec::new();
                this.sample(feature, feature.shape, &mut scratch, &mut tally.issues, |_, sample, _| {
                    bytes += 2 * size_of::<Sample>() + 32 * sample.distinct().unwrap_or(0);
                    samples.push(sample);
                    Ok(())
                })?;
                sampled.push((feature.row, samples));
                if bytes > this.run.share_bytes() {
                    bytes = 0;
                    emit((
                        (features.attributes.clone(), std::mem::take(&mut sampled)),
                        shared.measure(Tally::default())?,
                    ))?;
                }
                Ok(())
            })?;
            emit(((features.attributes, sampled), shared.measure(tally)?))
        }));
        for some in ValueColumn::unless_changed(self.bands(), sampled) {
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

    /// Passes on each band's sample of a `shape`, which is a feature or a part of it.
    fn sample(
        &self,
        feature: &Feature,
        shape: &Shape,
        scratch: &mut Scratch,
        issues: &mut Vec<Issue>,
        mut receive: impl FnMut(&Sampler, Sample, &[Strip]) -> Result<()>,
    ) -> Result<()> {
        for ((finder, grid), scales) in scratch.finders.iter_mut().zip(&self.plan.grids).zip(&self.scales) {
            finder.find(grid, scales, shape)?;
            if finder.is_unplaced {
                let reason = format!(
                    "not sampled: it cannot be reprojected to the raster's {}",
                    Crs::describe(grid.crs.as_ref())
                );
                issues.push(feature.id().issue(IssueKind::InvalidGeometry, reason, Some(shape)));
            }
        }
        let kind = shape.top_kind().unwrap_or(Kind::Point);
        let size = || self.scales[0].of_features.size(shape, kind).unwrap_or_else(|| measure::size(shape, kind));
        let whole = if self.columns.statistics.contains(&Statistic::Coverage) { size() } else { 0.0 };
        for (at, (values, needs)) in self.plan.values.iter().zip(&self.needs).enumerate() {
            let weights = self.weights.get(at);
            let is_by_area = self.is_by_area && kind == Kind::Polygon;
            let sampler = Sampler { values, weights, is_by_area, needs, cache: &self.cache, run: &self.run };
            let strips = &scratch.finders[values.grid].strips;
            let mut sample = sampler.sample(strips, &mut scratch.cells)?;
            sample.whole = whole;
            receive(&sampler, sample, strips)?;
        }
        Ok(())
    }
}

impl Operation for Zoner {
    const STAGE: &'static str = "zonal";
    /// A row has one for each added column.
    type Tag = Option<f64>;
    type Scratch = Scratch;

    fn scratch(&self, _: &Features) -> Result<Scratch> {
        let finders = self.plan.grids.iter().map(|_| FootprintFinder::default()).collect();
        Ok(Scratch { finders, cells: Default::default(), numbers: Vec::new() })
    }

    fn apply(&self, feature: &Feature, scratch: &mut Scratch, out: &mut Outlet<Option<f64>>) -> Result<bool> {
        let (shape, form) = (feature.shape, feature.shape.form);
        let mut numbers = std::mem::take(&mut scratch.numbers);
        for parts in out.rows_of(shape, form) {
            numbers.clear();
            let own = if parts == shape.parts() { shape } else { &shape.select(parts.clone()) };
            self.sample(feature, own, scratch, out.issues(), |sampler, sample, strips| {
                for &statistic in &self.columns.statistics {
                    numbers.push(sampler.statistic(statistic, &sample, strips)?);
                }
                numbers.extend(sample.sizes());
                Ok(())
            })?;
            out.push_row(Piece { shape, parts, form, share: None }, &numbers)?;
        }
        scratch.numbers = numbers;
        Ok(false)
    }

    fn guard(&self, rows: Stream<Rows>) -> Stream<Rows> {
        ValueColumn::unless_changed(self.bands(), rows)
    }

    fn columns(&self, numbers: &[Option<f64>]) -> Result<Vec<ArrayRef>> {
        Ok(columns::arrays(&self.fields(), numbers))
    }
}
