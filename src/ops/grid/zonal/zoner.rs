//! Giving each feature, or each group of features, its statistics.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, UInt32Array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use super::columns::{self, BandColumns, BandLabels};
use super::footprint::{FootprintFinder, Scales, Strip};
use super::groups::Groups;
use super::sample::Sample;
use super::sampler::Sampler;
use super::spread::{Routes, Spreader, polygons_on};
use super::{CellWeight, Statistic, ZonalOptions, weights};
use crate::crs::{Crs, Geodesy};
use crate::error::{Context, Result, Stream};
use crate::io::input::Input;
use crate::io::raster::blocks::BlockCache;
use crate::io::table::keys;
use crate::io::table::rows::Rows;
use crate::io::table::schema;
use crate::issues::{Issue, IssueKind, IssueLog, Tally};
use crate::layer::{Feature, FeatureStream, Features, Operation, Outlet, Piece};
use crate::ops::grid::values::ValueColumn;
use crate::ops::grid::{GridPlan, PlacedGrid, SampledRaster};
use crate::runtime::Run;
use ogrcut_kernel::{Form, Kind, Shape};

/// Its added columns are [`Self::fields`].
pub struct Zoner {
    pub plan: GridPlan,
    /// For each band, or none.
    weights: Vec<ValueColumn>,
    statistics: Vec<Statistic>,
    /// For each band.
    columns: Vec<BandColumns>,
    /// Set if the table is long.
    labels: Option<BandLabels>,
    /// For each grid, the way to it from that of any weights.
    routes: Vec<Routes>,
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
    /// `classes` are those of each band, if all are wanted.
    pub fn new(
        input: &Input,
        rasters: &[SampledRaster],
        weights: Option<&SampledRaster>,
        options: &ZonalOptions,
        classes: &[Vec<f64>],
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
        let wants_sizes = !options.above.is_empty() || !options.equal.is_empty() || options.all_classes;
        let statistics = columns::statistics_of(options);
        let are_all_totals = statistics.iter().all(|statistic| matches!(statistic, Statistic::Count | Statistic::Sum));
        let is_by_area = options.cell_weight == CellWeight::Area && options.weights.is_none() && !are_all_totals;
        let scales_of = |grid: &PlacedGrid| Scales {
            of_features: Geodesy::of(plan.crs.as_ref()),
            of_grid: Geodesy::of(grid.crs.as_ref()),
            wants_sizes: wants_sizes || is_by_area || options.statistics.contains(&Statistic::Coverage),
        };
        let scales: Vec<Scales> = plan.grids.iter().map(scales_of).collect();
        if !scales[0].of_features.is_earth() && (wants_sizes || input.kind == Some(Kind::Line)) {
            run.report.warn(format!(
                "{} has no CRS on the Earth, so sizes are in its own units and not in metres",
                input.name
            ));
        }
        let of_band = |(at, column)| BandColumns::new(options, column, classes.get(at).map_or(&[], Vec::as_slice));
        let columns = plan.values.iter().enumerate().map(of_band).collect();
        let from_weights = |grid| Some(Routes::between(&plan.grids[weights.first()?.grid], grid));
        Ok(Arc::new(Self {
            routes: plan.grids.iter().filter_map(from_weights).collect::<Result<_>>()?,
            statistics,
            labels: options.long.then(|| BandLabels::of(&plan.values)),
            is_by_area,
            cache: BlockCache::new(run.memory / 4, run.tmp_dir.clone()).keeping_all(options.long),
            run: run.clone(),
            plan,
            weights,
            columns,
            scales,
        }))
    }

    /// The columns that it adds, band by band.
    pub fn fields(&self) -> Vec<Field> {
        [self.label_fields(), self.number_fields()].concat()
    }

    fn label_fields(&self) -> Vec<Field> {
        self.labels.as_ref().map(BandLabels::fields).unwrap_or_default()
    }

    fn number_fields(&self) -> Vec<Field> {
        if self.labels.is_some() {
            return self.columns[0].fields.clone();
        }
        let named = |band: &str, field: &Field| field.clone().with_name(format!("{band}_{}", field.name()));
        let bands = self.plan.values.iter().zip(&self.columns);
        bands.flat_map(|(band, columns)| columns.fields.iter().map(|field| named(&band.name, field))).collect()
    }

    /// The same features in runs that take about as long as a batch on a few bands, so that all cores have work.
    pub fn apportion(&self, features: FeatureStream) -> FeatureStream {
        const BANDS_TIMES_ROWS: usize = 1 << 15;
        let rows = (BANDS_TIMES_ROWS / self.plan.values.len()).max(1);
        let divide = move |features: Result<Features>| match features {
            Ok(all) => {
                let run = |first: usize| Ok(Features { rows: first..all.rows.end.min(first + rows), ..all.clone() });
                all.rows.clone().step_by(rows).map(run).collect()
            }
            Err(error) => vec![Err(error)],
        };
        FeatureStream { batches: Box::new(features.batches.flat_map(divide)), count: features.count }
    }

    /// The sum of the first band's cells under a shape, each by its weight.
    pub fn sum_under(&self, shape: &Shape) -> Result<f64> {
        let (values, mut finder) = (&self.plan.values[0], FootprintFinder::default());
        finder.find(&self.plan.grids[values.grid], &self.scales[values.grid], shape)?;
        let Self { cache, run, .. } = self;
        let sampler = Sampler {
            values,
            weights: None,
            spread: None,
            is_by_area: false,
            needs: &self.columns[0].needs,
            cache,
            run,
        };
        Ok(sampler.sample(&finder.strips, &mut Default::default())?.statistic(Statistic::Sum).unwrap_or(0.0))
    }

    fn bands(&self) -> impl Iterator<Item = &ValueColumn> {
        self.plan.values.iter().chain(&self.weights)
    }

    /// The columns that follow the keys of a group.
    pub fn group_fields(&self) -> Vec<Field> {
        [self.label_fields(), vec![Field::new("features", DataType::Int64, true)], self.number_fields()].concat()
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
                this.sample(feature, feature.shape, &mut scratch, &mut tally.issues, |_, _, sample, _| {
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
        let (mut keys, numbers) = groups.finish(&self.statistics, self.labels.is_some())?;
        for (field, values) in table.fields().iter().zip(&keys) {
            keys::warn_of_near_duplicates(field.name(), values, &self.run.report)?;
        }
        if let Some(labels) = &self.labels {
            let bands = self.plan.values.len() as u32;
            let rows = 0..bands * keys[0].len() as u32;
            let groups = UInt32Array::from_iter_values(rows.clone().map(|row| row / bands));
            keys =
                keys.iter().map(|key| arrow_select::take::take(key, &groups, None).or_fail()).collect::<Result<_>>()?;
            keys.extend(labels.take(rows.map(|row| row % bands))?);
        }
        let rows = keys[0].len();
        let columns =
            keys.into_iter().chain(columns::arrays(&self.group_fields()[self.label_fields().len()..], &numbers));
        let columns =
            columns.zip(table.fields()).map(|(column, field)| schema::cast(&column, field.data_type()).or_fail());
        schema::batch(table.clone(), columns.collect::<Result<_>>()?, rows).or_fail()
    }

    /// Passes on each band's sample of a `shape`, which is a feature or a part of it.
    pub(super) fn sample(
        &self,
        feature: &Feature,
        shape: &Shape,
        scratch: &mut Scratch,
        issues: &mut Vec<Issue>,
        mut receive: impl FnMut(usize, &Sampler, Sample, &[Strip]) -> Result<()>,
    ) -> Result<()> {
        let value_grids = self.plan.values.iter().map(|column| column.grid + 1).max().unwrap_or(0);
        for ((finder, grid), scales) in
            scratch.finders.iter_mut().zip(&self.plan.grids).zip(&self.scales).take(value_grids)
        {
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
        let whole =
            self.statistics.contains(&Statistic::Coverage).then(|| self.scales[0].of_features.top_size(shape).1);
        let mut on_weights = None;
        for (at, (values, BandColumns { needs, .. })) in self.plan.values.iter().zip(&self.columns).enumerate() {
            let weights = self.weights.get(at);
            let spreader = weights.filter(|weights| weights.grid != values.grid).map(|weights| Spreader {
                weights: &self.plan.grids[weights.grid],
                values: &self.plan.grids[values.grid],
                routes: &self.routes[values.grid],
            });
            if let Some(Spreader { weights, .. }) = spreader.as_ref().filter(|_| on_weights.is_none()) {
                on_weights = Some((kind == Kind::Polygon).then(|| polygons_on(weights, shape)).transpose()?);
            }
            let spread = spreader.as_ref().zip(on_weights.as_ref().map(Option::as_ref));
            let is_by_area = self.is_by_area && kind == Kind::Polygon;
            let sampler = Sampler { values, weights, spread, is_by_area, needs, cache: &self.cache, run: &self.run };
            let strips = &scratch.finders[values.grid].strips;
            let mut sample = sampler.sample(strips, &mut scratch.cells)?;
            sample.whole = whole.unwrap_or(0.0);
            receive(at, &sampler, sample, strips)?;
        }
        Ok(())
    }
}

impl Operation for Zoner {
    const STAGE: &'static str = "zonal";
    /// A row has one for each added number; in a long table, after the place of its band.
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
            self.sample(feature, own, scratch, out.issues(), |band, sampler, sample, strips| {
                numbers.extend(self.labels.as_ref().map(|_| Some(band as f64)));
                for &statistic in &self.statistics {
                    numbers.push(sampler.statistic(statistic, &sample, strips)?);
                }
                numbers.extend(sample.sizes().flatten());
                Ok(())
            })?;
            if self.labels.is_none() {
                out.push_row(Piece { shape, parts, form, share: None }, &numbers)?;
                continue;
            }
            let point = Shape::point(own.xy[0]);
            for of_band in numbers.chunks(numbers.len() / self.plan.values.len()) {
                out.push(&point, Form::Single, of_band)?;
            }
        }
        scratch.numbers = numbers;
        Ok(false)
    }

    fn guard(&self, rows: Stream<Rows>) -> Stream<Rows> {
        ValueColumn::unless_changed(self.bands(), rows)
    }

    fn columns(&self, numbers: &[Option<f64>]) -> Result<Vec<ArrayRef>> {
        let Some(labels) = &self.labels else { return Ok(columns::arrays(&self.fields(), numbers)) };
        let fields = [vec![Field::new("", DataType::Null, true)], self.number_fields()].concat();
        let bands = numbers.iter().step_by(fields.len()).map(|band| band.unwrap_or_default() as u32);
        Ok(labels.take(bands)?.into_iter().chain(columns::arrays(&fields, numbers).into_iter().skip(1)).collect())
    }
}
