//! `simplify`: fewer vertices, with the same neighbours.

use super::layers::each_layer;
use super::whole_layer::Reshaping;
use crate::crs::Area;
use crate::crs::Distance;
use crate::error::Error;
use crate::error::Result;
use crate::flag::GAP_WIDTH;
use crate::flag::{ALL_LAYERS, MIN_AREA};
use crate::io::contents::Contents;
use crate::issues::Issue;
use crate::issues::IssueLog;
use crate::layer::InputSet;
use crate::layer::{Holding, Layer, Reshape, ShapeStore};
use crate::ops::simplify::IslandFilter;
use crate::ops::simplify::{Detail, Simplify};
use crate::ops::stitch::Stitcher;
use crate::options::{Destination, Source};
use crate::runtime::Report;
use crate::runtime::Run;
use crate::runtime::Settings;
use crate::summary::Summary;
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

/// How to simplify. At least one of `detail`, `round` and `min_area` must be set.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SimplifyOptions {
    /// Which vertices stay.
    pub detail: Option<Detail>,
    /// Put coordinates on multiples of this.
    pub round: Option<Distance>,
    /// Leave out smaller islands and holes, but never a feature's last part.
    pub min_area: Option<Area>,
    /// Stitch the polygons first, and close gaps up to this wide.
    pub gap_width: Option<Distance>,
    /// Add `length_m` or `area_m2`, on the ellipsoid.
    pub measure: bool,
}

/// Leaves out vertices of the features of `inputs`. A coverage stays one, no part vanishes, and nothing comes to cross.
pub fn simplify(
    inputs: &[Source],
    output: &Destination,
    options: &SimplifyOptions,
    settings: &Settings,
) -> Result<Summary> {
    let command = Reshaping { inputs, fixed: None, output, measure: options.measure };
    command.run(settings, |crs| {
        let islands = options.min_area.map(|area| IslandFilter::new(area, crs)).transpose()?;
        let stitcher = options.gap_width.map(|width| Stitcher::closing(Some(width), crs)).transpose()?;
        Ok(StitchAndSimplify(stitcher, Simplify::new(options.detail, options.round, islands, crs)?))
    })
}

/// [`simplify`] for every layer of a dataset or a folder, as [`each_layer`] takes them. A border that several of them share is
/// simplified once, so that levels still nest.
pub fn simplify_layers(
    input: &Source,
    output: &Destination,
    options: &SimplifyOptions,
    settings: &Settings,
) -> Result<Summary> {
    if options.min_area.is_some() || options.gap_width.is_some() {
        return Err(Error::usage(format!(
            "{MIN_AREA} and {GAP_WIDTH} would part the levels, so they cannot go with {ALL_LAYERS}; use them on the finest level, and dissolve that"
        )));
    }
    let done = RefCell::default();
    each_layer(input, output, settings, |source, output| {
        let command = Reshaping { inputs: std::slice::from_ref(source), fixed: None, output, measure: options.measure };
        command.run(settings, |crs| {
            let simplify = Simplify::new(options.detail, options.round, None, crs)?;
            Ok(Together {
                simplify,
                dataset: input,
                own: name_of(source),
                takes_any_crs: output.crs.is_some(),
                done: &done,
            })
        })
    })
}

fn name_of(source: &Source) -> Arc<str> {
    let dataset = crate::io::names::without_password(&source.dataset);
    source.layer.as_ref().map_or(dataset.clone(), |layer| format!("{dataset}, layer {layer}")).into()
}

/// Simplifies one layer together with the others of its CRS, whose results wait for their turn.
struct Together<'a> {
    simplify: Simplify,
    dataset: &'a Source,
    own: Arc<str>,
    /// Whether all layers go to the same CRS.
    takes_any_crs: bool,
    done: &'a RefCell<HashMap<Arc<str>, Simplified>>,
}

/// A layer's new shapes, and their issues.
type Simplified = (ShapeStore, Vec<Issue>);

impl Together<'_> {
    fn simplify_all(&self, own: &Layer, run: &Run) -> Result<()> {
        // Each layer is counted, and has its faults reported, in its own turn.
        let mut quiet = run.clone();
        quiet.report = Report::default();
        let (crs, mut layers) = (own.crs.as_ref(), vec![(self.own.clone(), own.clone())]);
        let log = IssueLog::new(crs, &quiet);
        for (_, source) in Contents::of(self.dataset)?.layers {
            let (name, inputs) = (name_of(&source), InputSet::open(&[source.without_columns()], None, &quiet.report)?);
            let is_alike = match (&inputs.leader().crs, crs) {
                (Some(theirs), Some(crs)) => self.takes_any_crs || theirs.same_as(crs),
                (theirs, crs) => theirs.is_none() && crs.is_none(),
            };
            if is_alike && name != self.own && !self.done.borrow().contains_key(&name) {
                layers.push((name, Layer::load(&inputs, Holding::All, crs, &log, &quiet)?));
            }
        }
        let (outlines, issues) = self.simplify.outlines_and_issues(&Layer::stacked(&layers, run)?, &log, run)?;
        let mut first = 0;
        for (name, layer) in layers {
            let renamed = |issue: &Issue| {
                let source_file = layer.id(0).source_file;
                Issue { inputs: [Some(source_file.clone()), None], source_file, ..issue.clone() }
            };
            let own_issues = issues.iter().filter(|issue| issue.source_file == name).map(renamed).collect();
            self.done.borrow_mut().insert(name, (outlines.renumbered(first..first + layer.len(), 0), own_issues));
            first += layer.len();
        }
        Ok(())
    }
}

impl Reshape for Together<'_> {
    const KEEPS_AREAS: bool = false;
    const HOLDING: Holding = Holding::All;
    const KEEPS_KINDS: bool = true;
    const NEEDS_OUTPUT_CRS: bool = true;

    fn step(&self) -> Option<f64> {
        self.simplify.step
    }

    fn outlines(&self, layer: &Layer, log: &IssueLog, run: &Run) -> Result<ShapeStore> {
        if !self.done.borrow().contains_key(&self.own) {
            self.simplify_all(layer, run)?;
        }
        let (outlines, issues) = self.done.borrow_mut().get_mut(&self.own).map(std::mem::take).unwrap_or_default();
        if outlines.numbers().count() != layer.len() {
            return Err(Error::read(&self.own, "it changed while the other layers were written; run again"));
        }
        log.add_all(issues, run).map(|()| outlines)
    }
}

struct StitchAndSimplify(Option<Stitcher>, Simplify);

impl Reshape for StitchAndSimplify {
    const KEEPS_AREAS: bool = false;
    const HOLDING: Holding = Holding::All;
    const KEEPS_KINDS: bool = true;
    const NEEDS_OUTPUT_CRS: bool = true;

    fn step(&self) -> Option<f64> {
        self.1.step
    }

    fn outlines(&self, layer: &Layer, log: &IssueLog, run: &Run) -> Result<ShapeStore> {
        let Self(Some(stitcher), simplify) = self else { return self.1.outlines(layer, log, run) };
        if let Some(row) = layer.geometries.sizes.iter().position(|size| size.has_lines || size.has_points) {
            let id = layer.id(row);
            return Err(Error::feature(
                &id.source_file,
                id.fid,
                format!("it is not a polygon, which {GAP_WIDTH} needs"),
            ));
        }
        let stitched = stitcher.coverage(layer, log, run)?;
        let mut outlines = ShapeStore::clone(&stitched.geometries.shapes);
        outlines.update(&simplify.outlines(&stitched, log, run)?);
        Ok(outlines)
    }
}
