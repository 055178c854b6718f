//! `transfer`: moving numbers from one layer onto the polygons of another.

use std::sync::Arc;

use arrow_schema::DataType;

use super::transfer_weights::Weights;
use crate::crs::{Crs, Geodesy, Reprojection};
use crate::error::{Context, Error, Result};
use crate::flag::{INPUT_CRS, MAJORITY, MEAN, MEASURE, MIN_SHARE, PRESERVE_TOTAL, ROUND, SUM, WEIGHTS};
use crate::gdal::config::with_run;
use crate::io::input::{Input, ReadSet};
use crate::io::table::numbers::NumberColumn;
use crate::io::table::schema;
use crate::layer::{FeatureStream, Holding, Import, IndexedLayer, Layer, shared_crs, surroundings_of};
use crate::ops::transfer::{TransferPlan, add_up};
use crate::options::{Destination, Measures, Source};
use crate::output::{Backdrop, Delivery, Origin, RowPlan, RowSink};
use crate::runtime::Settings;
use crate::summary::Summary;
use ogrcut_kernel::Kind;

/// What to move, and onto what.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TransferOptions {
    /// The polygons that receive.
    pub target: Source,
    /// Columns of the source whose values are shared out by size.
    pub sums: Vec<String>,
    /// Columns of the source that are averaged by size.
    pub means: Vec<String>,
    /// Add the `count` of source features within each target, and their `length_m` or `area_m2` there.
    pub measure: bool,
    /// Columns of the source of which each target gets the category with the greatest size.
    pub majorities: Vec<String>,
    /// A raster, or a layer, by whose values or sizes sums are shared out. A source with no weight is shared by its size.
    pub weights: Option<Source>,
    /// Ignore a target's slice of under this share of a source.
    pub min_share: f64,
    /// Give out all of each source that meets any target.
    pub preserve_total: bool,
    /// Give sums in whole numbers that keep each source's total.
    pub round: bool,
}

impl TransferOptions {
    /// With nothing to move yet.
    pub fn new(target: Source) -> Self {
        let (sums, means, majorities) = Default::default();
        Self {
            target,
            sums,
            means,
            measure: false,
            majorities,
            weights: None,
            min_share: 0.0,
            preserve_total: false,
            round: false,
        }
    }
}

/// Writes the target's features, whole and in order, with sums and means of the features of `source` that lie on them.
///
/// The source streams. The summary says what share of each sum fell on no target, or on several.
pub fn transfer(
    source: &Source,
    output: &Destination,
    options: &TransferOptions,
    settings: &Settings,
) -> Result<Summary> {
    if options.sums.is_empty() && options.means.is_empty() && options.majorities.is_empty() && !options.measure {
        return Err(Error::usage(format!("say what to move, with {SUM}, {MEAN}, {MAJORITY} or {MEASURE}")));
    }
    if options.sums.is_empty() && (options.weights.is_some() || options.preserve_total || options.round) {
        return Err(Error::usage(format!(
            "{WEIGHTS}, {PRESERVE_TOTAL} and {ROUND} are about sums, so they need {SUM}"
        )));
    }
    if !(0.0..=1.0).contains(&options.min_share) {
        return Err(Error::usage(format!("{MIN_SHARE} is a share, from 0 to 1")));
    }
    with_run(settings, |run| {
        let mut source = Input::open(&Source { fields: None, ..source.clone() }, "", &run.report)?;
        narrow(&mut source, options)?;
        let mut target = Input::open(&options.target, "target-", &run.report)?;
        target.tell_apart_from(&source);
        let mut read = ReadSet::of([&source, &target]);
        let weights = options.weights.as_ref().map(|weights| Weights::open(weights, &mut read, run)).transpose()?;
        let delivery = Delivery::plan(output, None, &read, run)?;
        let crs = shared_crs(&source.name, source.crs.as_ref(), &target.name, target.crs.as_ref(), &run.report);
        let target_crs = target.crs.clone().or(crs.clone());
        let mut plan = plan(&source, crs.as_ref(), options)?;
        let origin = Origin::of_input(&target, target_crs.as_ref());
        let rows = RowPlan { numbered: false, added: plan.fields(), measures: &Measures::default() };
        let sink = RowSink::new(&origin, rows, &delivery.finish, &run.report)?;
        let pipeline = sink.pipeline(run);
        let log = &pipeline.log;

        let import = Import::new(&target, crs.as_ref(), || surroundings_of(&mut source, run).map(Some), &run.report)?;
        let holding = if output.explode { Holding::Parts } else { Holding::All };
        let targets = Layer::unindexed(&target, holding, log, run)?;
        // The summary counts the features of the source.
        let extent = log.forget_features();
        let polygons = IndexedLayer::of_layer(&targets, &target, crs.as_ref(), import, run)?;
        polygons.refuse_if_useless("target-")?;
        polygons.expect(source.rows);
        if !plan.sums.is_empty() {
            polygons.find_boundary(source.rows, run)?;
        }
        plan.weigher = weights.map(|weights| weights.weigher(&mut source, crs.as_ref(), run)).transpose()?;
        let to_target = Reprojection::between(crs.as_ref(), target_crs.as_ref())?;
        let totals = add_up(FeatureStream::of(&source, None, run)?, &polygons, plan, to_target, log, run)?;
        totals.report(&run.report);
        if totals.is_empty() {
            let whereabouts = polygons.whereabouts(&source.name, &log.extent(), crs.as_ref());
            run.report.warn(format!("no feature lies on a target: {whereabouts}"));
        }
        // The rows reuse the memory of the index.
        drop(polygons);
        log.set_extent(extent);
        let rows = pipeline.rows(Arc::new(totals), targets.features());
        delivery.write(&sink, rows)?.publish(log, &Backdrop::none(), Vec::new())
    })
}

/// Leaves only the columns that are moved.
fn narrow(source: &mut Input, options: &TransferOptions) -> Result<()> {
    let places = options
        .sums
        .iter()
        .chain(&options.means)
        .chain(&options.majorities)
        .map(|name| schema::find(&source.schema, name));
    let moved: Vec<usize> = places.collect::<Result<_, _>>().reading(&source.name)?;
    source.retain_attributes(|place| moved.contains(&place));
    Ok(())
}

fn plan(source: &Input, crs: Option<&Crs>, options: &TransferOptions) -> Result<TransferPlan> {
    let find = |names, flag| NumberColumn::find_all(&source.name, &source.schema, names, flag);
    let majorities = options.majorities.iter().filter_map(|name| schema::position(&source.schema, name));
    let geodesy = Geodesy::of(crs);
    if options.measure && !geodesy.is_earth() {
        return Err(Error::Usage(format!(
            "{}: {MEASURE} needs a CRS on the Earth; give one with {INPUT_CRS}",
            source.name
        )));
    }
    let may_have_points = source.kind.is_none_or(|kind| kind == Kind::Point);
    Ok(TransferPlan {
        sums: find(&options.sums, SUM)?,
        means: find(&options.means, MEAN)?,
        count_type: options.measure.then_some(if may_have_points { DataType::Float64 } else { DataType::Int64 }),
        measured: [Kind::Line, Kind::Polygon]
            .into_iter()
            .filter(|&kind| options.measure && source.kind.is_none_or(|known| known == kind))
            .collect(),
        geodesy,
        majorities: majorities.map(|place| (place, source.schema.field(place).clone())).collect(),
        weigher: None,
        min_share: options.min_share,
        preserves_total: options.preserve_total,
        rounds: options.round,
    })
}
