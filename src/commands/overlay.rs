//! `overlay`: the pieces that two layers make of each other, with the columns of both.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema};

use super::overlay_input::{load_overlay, refuse_empty, skip_what_is_far};
use crate::crs::Geodesy;
use crate::error::{Error, Result};
use crate::flag::{HOW_IDENTITY, MIN_WIDTH, PART, SHARE};
use crate::gdal::config::with_run;
use crate::io::input::{Input, ReadSet};
use crate::io::table::numbers::NumberColumn;
use crate::io::table::schema;
use crate::layer::{FeatureStream, IndexedLayer, Role, shared_crs, surroundings_of};
use crate::ops::overlay::{How, OverlayOptions, OverlayRests, Overlayer};
use crate::options::{Destination, Measures, Source};
use crate::output::{Backdrop, Delivery, Origin, RowPlan, RowSink};
use crate::runtime::Settings;
use crate::summary::Summary;
use ogrcut_kernel::Kind;

/// Writes a row for each pair of features that overlap, and for what is left of each feature, as `options` ask.
///
/// Rows are in input order: a feature's pairs by overlay FID, and then its rest. The overlay's rests come last.
pub fn overlay(input: &Source, output: &Destination, options: &OverlayOptions, settings: &Settings) -> Result<Summary> {
    with_run(settings, |run| {
        let how = options.how;
        if how.has_overlay_rests() && options.part.is_some() {
            return Err(Error::usage(format!(
                "what is left of the overlay depends on every feature, so union and symdiff take no {PART}"
            )));
        }
        let mut input = Input::open(input, "", &run.report)?;
        let source = if how == How::Difference { options.overlay.without_columns() } else { options.overlay.clone() };
        let other = Input::open(&source, "overlay-", &run.report)?;
        if how.has_overlay_rests() && input.kind.is_some_and(|kind| kind != Kind::Polygon) {
            return Err(Error::Usage(format!(
                "{input} does not hold polygons, which union and symdiff need; use {HOW_IDENTITY}"
            )));
        }
        let delivery = Delivery::plan(output, options.part, &ReadSet::of([&input, &other]), run)?;
        let crs = shared_crs(&input.name, input.crs.as_ref(), &other.name, other.crs.as_ref(), &run.report);
        let min_width = options.min_width.map(|width| width.checked(MIN_WIDTH, crs.as_ref())).transpose()?;
        let Columns { ours, added, measures, shared } = Columns::new(&input, &other, options)?;
        if let (Some(_), Some(column)) = (min_width, shared.first()) {
            return Err(Error::Usage(format!(
                "{MIN_WIDTH} gives slivers to other overlay features, so {SHARE} {} would no longer add up; leave one out, \
                 or use ogrcut transfer",
                column.name
            )));
        }
        let origin = Origin { label: &input.name, schema: &ours, crs: crs.as_ref(), kind: input.kind };
        let sink = RowSink::new(
            &origin,
            RowPlan { numbered: false, added, measures: &measures },
            &delivery.finish,
            &run.report,
        )?;

        let needs_it_whole = how.has_overlay_rests() || !shared.is_empty();
        let extent = || if needs_it_whole { Ok(None) } else { surroundings_of(&mut input, run).map(Some) };
        let polygons = load_overlay(&other, crs.as_ref(), extent, how != How::Intersection || output.allow_empty, run)?;
        polygons.expect(input.rows);
        match how {
            How::Intersection => skip_what_is_far(&mut input, crs.as_ref(), &polygons),
            _ => polygons.find_boundary(input.rows, run)?,
        }
        let mut held = None;
        if how.has_overlay_rests() {
            input.keep(&run.tmp_dir)?;
            held.insert(IndexedLayer::load(&input, Role::Overlay, crs.as_ref(), None, run)?)
                .find_whole_boundary(polygons.len(), run)?;
        }
        let overlayer = Overlayer::new(how, &polygons, !measures.share.is_empty(), &shared, Geodesy::of(crs.as_ref()))?;
        let overlayer = Arc::new(overlayer.no_thinner_than(min_width));
        let pipeline = sink.pipeline(run);
        let pairs = pipeline.rows(overlayer.clone(), FeatureStream::of(&input, options.part, run)?);
        let rests = held.map(|held| {
            pipeline.rows(Arc::new(OverlayRests { overlayer, input: held }), polygons.features(&input.schema))
        });
        let written = delivery.write(&sink, Box::new(pairs.chain(rests.into_iter().flatten())))?;

        let log = pipeline.log;
        let whereabouts = polygons.whereabouts(&input.name, &log.extent(), crs.as_ref());
        if options.part.is_some() {
            // A part may well lie far from the overlay.
        } else if run.report.edit().rows_out == 0 {
            refuse_empty(&whereabouts, output, &run.report)?;
        } else if !polygons.meets(&log.extent()) {
            run.report.warn(format!("the layers do not meet: {whereabouts}"));
        }
        written.publish(&log, &Backdrop::of_layer("overlay", &polygons), Vec::new())
    })
}

/// The columns of both layers, with `_1` and `_2` on the names that they share.
struct Columns {
    ours: Schema,
    added: Vec<Field>,
    /// With the input's columns to share.
    measures: Measures,
    /// The overlay's columns to share.
    shared: Vec<NumberColumn>,
}

impl Columns {
    fn new(input: &Input, other: &Input, options: &OverlayOptions) -> Result<Self> {
        let [ours, theirs] = schema::side_by_side(&input.schema, &other.schema);
        let mut added: Vec<Field> = theirs.fields().iter().map(|field| field.as_ref().clone()).collect();
        let mut measures = Measures { share: Vec::new(), ..options.measures.clone() };
        let mut shared = Vec::new();
        for name in &options.measures.share {
            if let Some(place) = schema::position(&input.schema, name) {
                measures.share.push(ours.field(place).name().clone());
            } else if schema::position(&theirs, name).is_none() {
                measures.share.push(name.clone());
            } else if input.kind.is_some_and(|kind| kind != Kind::Polygon) {
                return Err(Error::Usage(format!(
                    "{SHARE} {name}: a column of the overlay is divided by area, and {input} has none"
                )));
            } else {
                let column = NumberColumn::find(&other.name, &theirs, name, SHARE)?;
                added[column.place] = Field::new(&column.name, DataType::Float64, true);
                shared.push(column);
            }
        }
        if options.how != How::Difference {
            added.extend(["parent", "overlay_fid"].map(|name| Field::new(name, DataType::Int64, true)));
        }
        Ok(Self { ours, added, measures, shared })
    }
}
