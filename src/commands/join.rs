//! `join`: each feature with its partners in another layer.

use std::sync::Arc;

use arrow_schema::{Field, Schema};
use ogrcut_kernel::predicate::Predicate;

use super::self_join::refuse_ambiguous_fids;
use crate::crs::{Crs, Distance};
use crate::error::{Context, Error, Result};
use crate::flag::{ALLOW_EMPTY, K, MAX, MEAN, MIN, SUM, WITHIN};
use crate::gdal::config::with_run;
use crate::io::input::{Input, ReadSet};
use crate::io::table::numbers::NumberColumn;
use crate::io::table::schema;
use crate::layer::{Carried, FeatureStream, Import, IndexedLayer, Operation, shared_crs, surroundings_of};
use crate::ops::join::{Aggregate, ByDistance, ByKey, ByPredicate, Finder, InBlocks, Pairs, Partners, Totals};
use crate::options::{Destination, Measures, Part, Source};
use crate::output::{Backdrop, Delivery, Origin, RowPlan, RowSink};
use crate::runtime::{Report, Run, Settings};
use crate::summary::Summary;

/// What makes a feature of the other layer a partner.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum JoinBy {
    /// The feature stands so to it.
    Predicate(Predicate),
    /// It is no farther than this.
    Within(Distance),
    /// It is one of so many nearest, and no farther than any distance that is given.
    Nearest(usize, Option<Distance>),
    /// It has the same key: in the column of this name, or in those of `ours:theirs`. The other layer may be any table.
    Key(String),
}

/// How to join.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JoinOptions {
    /// The layer that partners are in.
    pub other: Source,
    /// What makes a partner.
    pub by: JoinBy,
    /// Leave out the features that have none.
    pub inner: bool,
    /// Give one row for each feature, with the `count` of its partners. So does each of the next four.
    pub count: bool,
    /// Columns of the partners to add up.
    pub sums: Vec<String>,
    /// Those to average.
    pub means: Vec<String>,
    /// Those to give the least of.
    pub minima: Vec<String>,
    /// Those to give the greatest of.
    pub maxima: Vec<String>,
    /// The two are one layer, so no feature is its own nearest. For a file, that is seen without it.
    pub same_layer: bool,
    /// Do only this share of the input, into a file of the output's folder.
    pub part: Option<Part>,
}

impl JoinOptions {
    /// A row for each pair of features that meet.
    pub fn new(other: Source) -> Self {
        Self {
            other,
            by: JoinBy::Predicate(Predicate::Intersects),
            inner: false,
            count: false,
            sums: Vec::new(),
            means: Vec::new(),
            minima: Vec::new(),
            maxima: Vec::new(),
            same_layer: false,
            part: None,
        }
    }

    /// The other layer's columns that are summarised, if there is one row for each feature.
    pub(super) fn summarised(&self) -> Option<Vec<String>> {
        let columns = [&self.sums[..], &self.means, &self.minima, &self.maxima].concat();
        (self.count || !columns.is_empty()).then_some(columns)
    }
}

/// Writes each feature of `input`, uncut and in order, with its partners in another layer. Distances are on the ellipsoid.
pub fn join(input: &Source, output: &Destination, options: &JoinOptions, settings: &Settings) -> Result<Summary> {
    with_run(settings, |run| {
        let (mut input, keys) = match &options.by {
            JoinBy::Key(word) => open_with_key(input, word, &run.report).map(|(input, keys)| (input, Some(keys)))?,
            _ => (Input::open(input, "", &run.report)?, None),
        };
        let key_column = keys.as_ref().map(|[_, theirs]| theirs.clone());
        let fields = options.summarised().or(options.other.fields.clone());
        let source = Source { fields, key_column: key_column.clone(), ..options.other.clone() };
        let mut other = Input::open(&source.with_columns(key_column.as_slice()), "other-", &run.report)?;
        let blocks = if keys.is_some() { 1 } else { block_count(&other, run) };
        if blocks > 1 {
            [&mut input, &mut other].into_iter().try_for_each(|layer| layer.keep(&run.tmp_dir))?;
        }
        let delivery = Delivery::plan(output, options.part, &ReadSet::of([&input, &other]), run)?;
        let crs = match keys {
            Some(_) => input.crs.clone(),
            None => shared_crs(&input.name, input.crs.as_ref(), &other.name, other.crs.as_ref(), &run.report),
        };
        let statistics = statistics_of(&other, options)?;
        let mut job = JoinJob {
            options,
            other: &other,
            crs,
            statistics,
            hidden: None,
            blocks,
            allows_empty: output.allow_empty,
            delivery,
            run,
        };

        match (&options.by, keys) {
            (_, Some([ours, theirs])) => {
                let finder = ByKey::load(schema::find(&input.schema, &ours).reading(&input)?, &other, &theirs, run)?;
                job.hidden = schema::position(&other.schema, &theirs).filter(|_| ours.eq_ignore_ascii_case(&theirs));
                job.finish(&input, finder)
            }
            (&JoinBy::Predicate(predicate), _) => {
                let needs_all = matches!(predicate, Predicate::Contains | Predicate::Overlaps);
                job.search(&mut input, usize::MAX, |input, block| {
                    let crs = job.crs_of_search(needs_all);
                    let holders = job.indexed_if_few(input, crs.as_ref())?;
                    job.by_predicate(input, predicate, needs_all, holders, block)
                })
            }
            (&JoinBy::Within(limit), _) => job
                .search(&mut input, usize::MAX, |input, block| job.by_distance(input, usize::MAX, Some(limit), block)),
            (&JoinBy::Nearest(count, limit), _) => {
                let skips_itself = options.same_layer || input.is_same_layer(&other);
                if skips_itself {
                    refuse_ambiguous_fids(&input, &other, run)?;
                }
                job.search(&mut input, count, |input, block| {
                    let mut finder = job.by_distance(input, count, limit, block)?;
                    finder.skips_itself = skips_itself;
                    Ok(finder)
                })
            }
            (JoinBy::Key(_), None) => unreachable!("a join by key has its columns"),
        }
    })
}

/// In how many blocks a layer must be indexed, so that each fits in memory.
fn block_count(other: &Input, run: &Run) -> u64 {
    const ROW_BYTES: u64 = 300;
    /// Smaller or more blocks would save next to nothing, and the input is read once for each.
    const LEAST_ROWS: u64 = 20_000;
    const MOST_BLOCKS: u64 = 64;
    other.rows.unwrap_or(0).div_ceil(LEAST_ROWS.max(run.memory as u64 / ROW_BYTES)).clamp(1, MOST_BLOCKS)
}

/// The input, and the names of the two key columns. A colon parts them, unless the input has a column of the whole `word`.
fn open_with_key(source: &Source, word: &str, report: &Report) -> Result<(Input, [String; 2])> {
    let mut input = Input::open(&Source { fields: None, ..source.clone() }, "", report)?;
    let parted = word.match_indices(':').map(|(at, _)| [&word[..at], &word[at + 1..]]);
    let readings: Vec<[&str; 2]> = [[word; 2]].into_iter().chain(parted).collect();
    let known = readings.iter().find(|[ours, _]| schema::position(&input.schema, ours).is_some());
    let keys = known.unwrap_or(&readings[readings.len().min(2) - 1]).map(String::from);
    let find =
        |name: &String| schema::find(&input.schema, name).map_err(|cause| Error::Usage(format!("{input}: {cause}")));
    let wanted = source.fields.iter().flatten().chain([&keys[0]]).map(find).collect::<Result<Vec<_>>>()?;
    input.retain_attributes(|place| source.fields.is_none() || wanted.contains(&place));
    Ok((input, keys))
}

fn statistics_of(other: &Input, options: &JoinOptions) -> Result<Vec<(Aggregate, NumberColumn)>> {
    let mut statistics = Vec::new();
    for (aggregate, names, flag) in [
        (Aggregate::Sum, &options.sums, SUM),
        (Aggregate::Mean, &options.means, MEAN),
        (Aggregate::Min, &options.minima, MIN),
        (Aggregate::Max, &options.maxima, MAX),
    ] {
        statistics.extend(
            NumberColumn::find_all(&other.name, &other.schema, names, flag)?
                .into_iter()
                .map(|column| (aggregate, column)),
        );
    }
    Ok(statistics)
}

struct JoinJob<'a> {
    options: &'a JoinOptions,
    other: &'a Input,
    /// That of the result.
    crs: Option<Crs>,
    statistics: Vec<(Aggregate, NumberColumn)>,
    /// The other's key column, if the input has it under the same name.
    hidden: Option<usize>,
    /// In how many blocks the other layer is indexed.
    blocks: u64,
    allows_empty: bool,
    delivery: Delivery,
    run: &'a Run,
}

impl JoinJob<'_> {
    /// Joins with the finder of the whole other layer, or of each of its blocks in turn. A feature has at `most` so many partners.
    fn search<F: Finder>(
        &self,
        input: &mut Input,
        most: usize,
        finder_of: impl Fn(&mut Input, Option<Part>) -> Result<F>,
    ) -> Result<Summary> {
        if self.blocks == 1 {
            let finder = finder_of(input, None)?;
            return self.finish(input, finder);
        }
        let mut all = InBlocks::new(self.other.schema.clone(), most);
        for number in 1..=self.blocks {
            let block = finder_of(input, Part::new(number, self.blocks))?;
            all.add(block, self.features_of(input)?, self.run)?;
        }
        self.finish(input, all)
    }

    fn features_of(&self, input: &Input) -> Result<FeatureStream> {
        FeatureStream::of(input, self.options.part, self.run).map(FeatureStream::numbered)
    }

    /// If all of a layer in another CRS is `needed`, this is longitude and latitude, where everything has a place.
    fn crs_of_search(&self, needed: bool) -> Option<Crs> {
        let differs = |crs: &&Crs| self.other.crs.as_ref().is_some_and(|theirs| !theirs.same_as(crs));
        let angles =
            self.crs.as_ref().filter(|crs| needed && differs(crs) && crs.radii().is_some() && !crs.is_geographic());
        angles.and_then(Crs::base).or(self.crs.clone())
    }

    /// The input with an index, if it has far fewer rows than the other layer, and is in the `crs` of the search.
    fn indexed_if_few(&self, input: &mut Input, crs: Option<&Crs>) -> Result<Option<Arc<IndexedLayer>>> {
        const LEAST_OTHERS: u64 = 50_000;
        const LEAST_RATIO: u64 = 20;
        let Self { options, other, run, .. } = *self;
        let others = other.rows.unwrap_or(0);
        let is_few = others >= LEAST_OTHERS && input.rows.is_some_and(|rows| rows <= others / LEAST_RATIO);
        if !is_few || input.crs.as_ref().zip(crs).is_some_and(|(own, crs)| !own.same_as(crs)) {
            return Ok(None);
        }
        input.keep(&run.tmp_dir)?;
        let layer = IndexedLayer::load_among(None, input, options.part, crs, None, run)?;
        layer.expect(other.rows);
        Ok(Some(layer))
    }

    fn by_predicate(
        &self,
        input: &mut Input,
        predicate: Predicate,
        needed: bool,
        holders: Option<Arc<IndexedLayer>>,
        block: Option<Part>,
    ) -> Result<ByPredicate> {
        let Self { other, run, .. } = *self;
        let crs = self.crs_of_search(needed);
        let extent = || if needed { Ok(None) } else { surroundings_of(input, run).map(Some) };
        let import = Import::new(other, crs.as_ref(), extent, &run.report)?;
        let layer = IndexedLayer::load_among(holders, other, block, crs.as_ref(), import, run)?;
        let import = Import::new(input, crs.as_ref(), || Ok(None), &Report::default())?;
        Ok(ByPredicate { other: layer, predicate, import })
    }

    fn by_distance(
        &self,
        input: &mut Input,
        count: usize,
        limit: Option<Distance>,
        block: Option<Part>,
    ) -> Result<ByDistance> {
        if count == 0 {
            return Err(Error::usage(format!("{K} must be at least 1")));
        }
        let own = self.crs.as_ref();
        let limit = match limit.map(|limit| limit.checked(WITHIN, own)).transpose()? {
            None => f64::INFINITY,
            Some(Distance::Metres(metres)) => metres,
            Some(_) if own.is_some_and(Crs::is_geographic) => {
                return Err(Error::usage(format!("{WITHIN} is measured on the ground, so give it a unit, as in 500m")));
            }
            Some(units) => units.number() * own.map_or(1.0, Crs::unit),
        };
        if own.is_none() {
            self.run.report.warn(format!("{input} has no CRS, so distance_m is in its own units"));
        }
        let meeting = self.by_predicate(input, Predicate::Intersects, true, None, block)?;
        ByDistance::new(meeting, count, limit, self.crs_of_search(true).as_ref(), self.run)
    }

    fn finish<F: Finder>(&self, input: &Input, finder: F) -> Result<Summary> {
        let Self { options, other, run, .. } = *self;
        if finder.count() == 0 && !self.allows_empty {
            return Err(Error::read(
                other,
                format!("it has no rows; check the layer and any filter, or give {ALLOW_EMPTY}"),
            ));
        }
        let partners = Partners::new(finder, options.inner, options.part.is_some(), &run.report);
        if options.summarised().is_some() {
            let totals = Totals::new(partners, &self.statistics)?;
            return self.write(input, &input.schema, totals.fields.clone(), totals);
        }
        let places: Vec<usize> = (0..other.schema.fields().len()).filter(|&place| Some(place) != self.hidden).collect();
        let [ours, theirs] = schema::side_by_side(&input.schema, &other.schema.project(&places).or_fail()?);
        let added =
            theirs.fields().iter().map(|field| field.as_ref().clone()).chain(Pairs::<F>::own_fields()).collect();
        let carried = Carried::new(partners.finder.attributes(), places);
        self.write(input, &ours, added, Pairs { partners, carried })
    }

    fn write(&self, input: &Input, schema: &Schema, added: Vec<Field>, operation: impl Operation) -> Result<Summary> {
        let Self { options, other, delivery, run, .. } = self;
        let origin = Origin { schema, ..Origin::of_input(input, self.crs.as_ref()) };
        let plan = RowPlan { numbered: false, added, measures: &Measures::default() };
        let sink = RowSink::new(&origin, plan, &delivery.finish, &run.report)?;
        let pipeline = sink.pipeline(run);
        let written = delivery.write(&sink, pipeline.rows(Arc::new(operation), self.features_of(input)?))?;
        let Summary { rows_in, cut: joined, .. } = run.report.summary();
        if rows_in > 0 && joined == 0 && options.part.is_none() {
            run.report.warn(format!(
                "the layers do not meet: no feature of {input} found a partner in {other}; check their CRS or keys"
            ));
        }
        written.publish(&pipeline.log, &Backdrop::none(), Vec::new())
    }
}
