//! `buffer`: the land within a distance of each feature.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema};
use ogrcut_kernel::buffer::Cap;

use super::dissolve::DissolveOptions;
use super::whole_layer::load_layer;
use crate::crs::{Buffering, Crs, Distance};
use crate::error::{Error, Result};
use crate::flag::{DISTANCE, DISTANCE_COLUMN, EXPLODE, MERGE, PART};
use crate::gdal::config::with_run;
use crate::io::input::ReadSet;
use crate::io::table::numbers::NumberColumn;
use crate::issues::IssueLog;
use crate::layer::{Holding, InputSet, Layer, Pipeline};
use crate::ops::buffer::{Bufferer, MergedRings, Widths};
use crate::ops::dissolve::{GroupColumns, dissolve};
use crate::options::{Destination, Measures, Part, Source};
use crate::output::{Backdrop, Delivery, Origin, RowPlan, RowSink};
use crate::runtime::Settings;
use crate::summary::Summary;

/// How to buffer.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BufferOptions {
    /// One, which shrinks polygons if it is negative; or several, which give a row for each ring.
    pub distances: Vec<Distance>,
    /// A column of metres, in place of those.
    pub distance_column: Option<String>,
    /// How lines end.
    pub cap: Cap,
    /// Unite the buffers, as [`crate::dissolve`] would.
    pub merge: Option<DissolveOptions>,
    /// Add `area_m2`, on the ellipsoid.
    pub measure: bool,
    /// Do only this share of the input, into a file of the output's folder.
    pub part: Option<Part>,
}

impl BufferOptions {
    fn bufferer(&self, label: &str, columns: &Schema, crs: Option<&Crs>) -> Result<Bufferer> {
        let (like, widths) = match (&self.distance_column, &self.distances[..]) {
            (Some(name), []) => {
                let metre = Distance::Metres(1.0).checked(DISTANCE_COLUMN, crs)?;
                (metre, Widths::Column(NumberColumn::find(label, columns, name, DISTANCE_COLUMN)?, metre.number()))
            }
            (None, [_, ..]) => {
                let checked = self.distances.iter().map(|distance| distance.checked_with_sign(DISTANCE, crs));
                let checked = checked.collect::<Result<Vec<_>>>()?;
                let is_unfit = |it: &Distance| it.number() <= 0.0 || it.with_number(0.0) != checked[0].with_number(0.0);
                if checked.len() > 1 && checked.iter().any(is_unfit) {
                    return Err(Error::usage(format!(
                        "for rings, each {DISTANCE} must be above 0, and all or none have a unit"
                    )));
                }
                let mut widths: Vec<f64> = checked.iter().map(|distance| distance.number()).collect();
                widths.sort_by(f64::total_cmp);
                widths.dedup();
                (checked[0], Widths::Fixed(widths))
            }
            _ => return Err(Error::usage(format!("give either {DISTANCE} or {DISTANCE_COLUMN}"))),
        };
        let buffering = Buffering::new(crs, like, self.cap);
        if let Widths::Fixed(widths) = &widths {
            widths.iter().try_for_each(|&width| buffering.check(width)).map_err(Error::Usage)?;
            if widths.len() > 1 && matches!(like, Distance::Units(_)) && crs.is_some_and(Crs::is_geographic) {
                return Err(Error::usage(format!(
                    "rings have a distance_m, so give each {DISTANCE} a unit, as in 500m"
                )));
            }
        }
        let metres = crs.filter(|_| matches!(like, Distance::Units(_))).map_or(1.0, Crs::unit);
        Ok(Bufferer { buffering, widths, metres })
    }
}

/// Writes the land within a distance of each feature of `inputs`, with its columns. A distance with a unit is on the ellipsoid,
/// and is true to 0.5% in any CRS.
pub fn buffer(
    inputs: &[Source],
    output: &Destination,
    options: &BufferOptions,
    settings: &Settings,
) -> Result<Summary> {
    if options.merge.is_some() && options.part.is_some() {
        return Err(Error::usage(format!("{MERGE} needs every feature, so it cannot go with {PART}")));
    }
    if options.merge.is_some() && options.distances.len() > 1 && output.explode {
        return Err(Error::usage(format!(
            "with {MERGE}, a ring has the numbers of its whole group, which {EXPLODE} would repeat on each part; \
             give one {DISTANCE}, or leave out {EXPLODE}"
        )));
    }
    with_run(settings, |run| {
        let mut needed: Vec<String> = options.merge.iter().flat_map(DissolveOptions::columns).collect();
        needed.extend(options.distance_column.clone());
        let inputs: Vec<Source> = inputs.iter().map(|source| source.with_columns(&needed)).collect();
        let inputs = InputSet::open(&inputs, None, &run.report)?;
        let (label, crs) = (&inputs.layers[0].name, inputs.leader().crs.as_ref());
        let bufferer = Arc::new(options.bufferer(label, &inputs.schema, crs)?);
        let delivery = Delivery::plan(output, options.part, &ReadSet::of(&inputs.layers), run)?;
        let log = IssueLog::new(crs, run);

        let mut merged: Vec<Layer> = Vec::new();
        if let Some(DissolveOptions { group_by, sums, means, .. }) = &options.merge {
            let columns = GroupColumns::new(label, &inputs.schema, group_by, sums, means)?;
            let layer = load_layer(&inputs, Holding::All, crs, output, &log, run)?;
            for ring in 0..bufferer.rings() {
                merged.push(dissolve(&bufferer.of_layer(&layer, ring, &log, run)?, &columns, output.explode, run)?);
            }
        }

        let schema = merged.first().map_or(&inputs.schema, |groups| &groups.attributes.schema);
        let added = (bufferer.rings() > 1).then(|| Field::new("distance_m", DataType::Float64, true));
        let measures = Measures { measure: options.measure, share: Vec::new() };
        let plan = RowPlan { numbered: false, added: added.into_iter().collect(), measures: &measures };
        let sink = RowSink::new(&Origin::of_polygons(&inputs, schema, crs), plan, &delivery.finish, &run.report)?;
        let pipeline = Pipeline { sink: sink.clone(), log, run: run.clone() };
        let rows = match merged.first().map(Layer::features) {
            Some(groups) => pipeline.rows(Arc::new(MergedRings(bufferer, merged)), groups),
            None => pipeline.rows(bufferer, inputs.features_of(options.part, crs, run)?),
        };
        delivery.write(&sink, rows)?.publish(&pipeline.log, &Backdrop::none(), Vec::new())
    })
}
