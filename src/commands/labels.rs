//! `labels`: a point for each feature's label.

use std::sync::Arc;

use arrow_schema::{DataType, Field};

use crate::crs::Geodesy;
use crate::error::Result;
use crate::gdal::config::with_run;
use crate::io::input::{Input, ReadSet};
use crate::layer::{FeatureStream, IndexedLayer, Role};
use crate::ops::labels::Labeller;
use crate::options::{Destination, Measures, Part, Source};
use crate::output::{Backdrop, Delivery, Origin, RowPlan, RowSink};
use crate::runtime::Settings;
use crate::summary::Summary;
use ogrcut_kernel::Kind;

/// Which features get labels.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LabelsOptions {
    /// Do only this share of the input, into a file of the output's folder.
    pub part: Option<Part>,
}

/// Writes each feature's columns at one point: a polygon's deepest, with its `radius_m`, or the middle of the longest line.
pub fn labels(input: &Source, output: &Destination, options: &LabelsOptions, settings: &Settings) -> Result<Summary> {
    with_run(settings, |run| {
        let mut input = Input::open(input, "", &run.report)?;
        let delivery = Delivery::plan(output, options.part, &ReadSet::of([&input]), run)?;
        let mut backdrop = Backdrop::none();
        if output.preview.is_some() {
            input.keep(&run.tmp_dir)?;
            backdrop = Backdrop::of_layer("input", &IndexedLayer::load(&input, Role::Input, None, None, run)?);
        }
        let origin = Origin { kind: Some(Kind::Point), ..Origin::of_input(&input, input.crs.as_ref()) };
        let added = vec![Field::new("radius_m", DataType::Float64, true)];
        let plan = RowPlan { numbered: false, added, measures: &Measures::default() };
        let sink = RowSink::new(&origin, plan, &delivery.finish, &run.report)?;
        let (geodesy, pipeline) = (Geodesy::of(input.crs.as_ref()), sink.pipeline(run));
        if !geodesy.is_earth() {
            run.report.note(format!("{input} has no CRS on the Earth, so radius_m is null"));
        }
        let rows =
            pipeline.rows(Arc::new(Labeller::new(input.crs.as_ref())), FeatureStream::of(&input, options.part, run)?);
        delivery.write(&sink, rows)?.publish(&pipeline.log, &backdrop, Vec::new())
    })
}
