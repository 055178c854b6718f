//! `borders`: each border once, as lines.

use crate::crs::Distance;
use std::sync::Arc;

use arrow_schema::Schema;

use super::whole_layer::load_layer;
use crate::error::Result;
use crate::gdal::config::with_run;
use crate::io::input::ReadSet;
use crate::layer::{Holding, InputSet};
use crate::ops::borders::{BorderColumns, Borders};
use crate::ops::stitch::Stitcher;
use crate::options::{Destination, Measures, Source};
use crate::output::{Backdrop, Delivery, Origin, RowPlan, RowSink};
use crate::runtime::Settings;
use crate::summary::Summary;
use ogrcut_kernel::Kind;

/// What the borders say.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BordersOptions {
    /// Columns from the highest level down. A border's `level` is the first in which its two sides differ.
    pub levels: Vec<String>,
    /// Close gaps up to this wide first, so that their sides are one border.
    pub gap_width: Option<Distance>,
    /// Add `length_m`, on the ellipsoid.
    pub measure: bool,
}

/// Writes a row for each pair of neighbours among the polygons of `inputs`, and for each one's outer edge.
///
/// The [`Source::fields`] of the first input come for both sides. Overlaps are settled as by [`crate::stitch`].
pub fn borders(
    inputs: &[Source],
    output: &Destination,
    options: &BordersOptions,
    settings: &Settings,
) -> Result<Summary> {
    with_run(settings, |run| {
        let carried = inputs.first().and_then(|source| source.fields.clone()).unwrap_or_default();
        let fields = Some([&carried[..], &options.levels].concat());
        let inputs: Vec<Source> =
            inputs.iter().map(|source| Source { fields: fields.clone(), ..source.clone() }).collect();
        let inputs = InputSet::open(&inputs, None, &run.report)?;
        let (label, crs) = (&inputs.layers[0].name, inputs.leader().crs.as_ref());
        let mut carried = carried;
        carried.extend(inputs.file_column());
        let columns = BorderColumns::new(label, &inputs.schema, &options.levels, &carried)?;
        let stitcher = Stitcher::closing(options.gap_width, crs)?;
        let delivery = Delivery::plan(&output.coloured_by("level"), None, &ReadSet::of(&inputs.layers), run)?;
        let origin = Origin { label, schema: &Schema::empty(), crs, kind: Some(Kind::Line) };
        let measures = &Measures { measure: options.measure, share: Vec::new() };
        let plan = RowPlan { numbered: false, added: columns.fields.clone(), measures };
        let sink = RowSink::new(&origin, plan, &delivery.finish, &run.report)?;
        let pipeline = sink.pipeline(run);

        let layer = load_layer(&inputs, Holding::Polygons, crs, output, &pipeline.log, run)?;
        let layer = stitcher.coverage(&layer, &pipeline.log, run)?;
        layer.warn_of_near_misses(run)?;
        let features = layer.features().without_attributes();
        let rows = pipeline.rows(Arc::new(Borders::new(layer, columns, run)?), features);
        delivery.write(&sink, rows)?.publish(&pipeline.log, &Backdrop::none(), Vec::new())
    })
}
