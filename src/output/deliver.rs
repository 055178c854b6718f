//! Delivering a result with its issues and picture: all appear together, or none does.

use std::path::PathBuf;

use super::draft::{Draft, has_other_layers};
use super::finish::Finisher;
use super::gathered::Gathered;
use super::preview::{self, Scene};
use super::staging::Staged;
use super::targets::{IssuesTarget, Target, holds_our_issues};
use super::{Backdrop, Finish, RowSink, Slot};
use crate::crs::Crs;
use crate::error::{Context, Error, Result, Stream};
use crate::geom::wkb;
use crate::io::format::Format;
use crate::io::input::ReadSet;
use crate::io::table::rows::{GeometryBuilder, Rows};
use crate::io::writer::LayerPlan;
use crate::issues::{IssueLog, IssueTable};
use crate::options::{Destination, Part};
use crate::runtime::{Report, Run, ordered};
use crate::summary::Summary;

/// The places of a run's outputs, known to be free.
pub struct Delivery {
    pub finish: Finish,
    destination: Destination,
    result: Target,
    issues: IssuesTarget,
    preview: Option<Slot>,
    run: Run,
}

/// A result that is written, but not yet in place.
pub struct Written<'a> {
    delivery: &'a Delivery,
    sink: &'a RowSink,
    draft: Draft,
    gathered: Option<Gathered>,
}

/// What a format asks of geometry, beside the `crs` that the user asked for.
fn finish_for(format: &Format, label: &str, crs: Option<Crs>) -> Result<Finish> {
    Ok(Finish {
        crs: if format.needs_wgs84() { Some(Crs::wgs84().or_fail()?) } else { crs },
        explode: false,
        drops_measures: (!format.holds_measures()).then(|| label.into()),
    })
}

/// The rows that are not empty, counted as they pass.
pub fn count_rows(rows: Stream<Rows>, report: &Report) -> Stream<Rows> {
    let report = report.clone();
    Box::new(rows.filter(move |batch| match batch {
        Ok(rows) => {
            report.edit().rows_out += rows.geometry.stats.rows;
            rows.geometry.stats.rows > 0
        }
        Err(_) => true,
    }))
}

impl Delivery {
    pub fn plan(destination: &Destination, part: Option<Part>, inputs: &ReadSet, run: &Run) -> Result<Self> {
        let crs = destination.crs.as_deref().map(Crs::parse).transpose().map_err(Error::usage)?;
        let result = Target::of(destination, part, inputs, run)?;
        let finish = Finish { explode: destination.explode, ..finish_for(&result.format, &result.label, crs.clone())? };
        if let (Some(asked), Some(given)) = (&crs, &finish.crs)
            && !asked.same_as(given)
        {
            let label = &result.label;
            return Err(Error::Usage(format!(
                "the format of {label} is always in EPSG:4326, so it cannot be in {asked}"
            )));
        }
        let preview = match &destination.preview {
            Some(path) => Some(preview::claim(path, destination.overwrite, &inputs.files)?),
            None => None,
        };
        let issues = result.issues(destination, part.is_some(), inputs)?;
        Ok(Self { finish, destination: destination.clone(), result, issues, preview, run: run.clone() })
    }

    pub fn path(&self) -> Option<&PathBuf> {
        self.result.path()
    }

    /// Writes the `rows` that `sink` made.
    pub fn write<'a>(&'a self, sink: &'a RowSink, rows: Stream<Rows>) -> Result<Written<'a>> {
        let Self { destination, run, .. } = self;
        let mut draft = Draft::start(&self.result, destination, run)?;
        let plan = LayerPlan {
            geometry_column: destination.geometry_column.as_deref(),
            options: &destination.layer_options,
            ..LayerPlan::new(&self.result.layer, &sink.schema, sink.finisher.crs.as_ref())
        };
        let rows = count_rows(rows, &run.report);
        let mut gathered = None;
        if draft.writer.streams() && self.preview.is_none() {
            draft.writer.write_layer(&plan, rows)?;
        } else {
            draft.write_gathered(plan, gathered.insert(Gathered::new(rows, run)?), run)?;
        }
        Ok(Written { delivery: self, sink, draft, gathered })
    }

    /// The issues of `log`, which are in `crs`, with geometry as `format` needs it; and their CRS then.
    fn gather_issues(&self, log: &IssueLog, crs: Option<&Crs>, format: &Format) -> Result<(Gathered, Option<Crs>)> {
        let finish = finish_for(format, "", self.finish.crs.clone())?;
        // The result has already been warned of.
        let finisher = Finisher::new(crs, &finish, &Report::default())?;
        let crs = finisher.crs.clone();
        let rows = ordered::map(&self.run, log.read()?, move |batch| {
            let (attributes, shapes) = Rows::split_batch(batch);
            let mut geometry = GeometryBuilder::default();
            for bytes in &shapes {
                let shape = bytes.map(wkb::from_bytes).transpose().or_fail()?;
                geometry.push_shape(shape.and_then(|shape| finisher.apply(shape)).as_ref());
            }
            Ok(Rows { attributes, geometry: geometry.finish()? })
        });
        Ok((Gathered::new(rows, &self.run)?, crs))
    }

    /// Replaces the issues layer `wanted` of a draft. With no issues, it only removes an earlier run's.
    fn write_issues(
        &self,
        draft: &mut Draft,
        target: &Target,
        wanted: &str,
        log: &IssueLog,
        crs: Option<&Crs>,
    ) -> Result<()> {
        let name = draft.writer.clear_issues_layer(wanted)?;
        if !self.has_issues() {
            return Ok(());
        }
        let (rows, crs) = self.gather_issues(log, crs, &target.format)?;
        draft.write_gathered(LayerPlan::new(&name, &IssueTable::schema(), crs.as_ref()), &rows, &self.run)?;
        let mut summary = self.run.report.edit();
        summary.issues_output = Some(target.label.clone());
        summary.issues_layer = target.has_layers().then_some(name);
        Ok(())
    }

    fn has_issues(&self) -> bool {
        !self.run.report.edit().issues.is_empty()
    }
}

impl Written<'_> {
    /// Writes the issues and the picture, and puts all in place with any `others` of the operation's.
    pub fn publish(mut self, log: &IssueLog, backdrop: &Backdrop, others: Vec<Staged>) -> Result<Summary> {
        let delivery = self.delivery;
        let Delivery { result, run, .. } = delivery;
        let crs = self.sink.crs.as_ref();
        let mut staged = others;
        let mut stale = Vec::new();
        match &delivery.issues {
            IssuesTarget::Inside(wanted) => delivery.write_issues(&mut self.draft, result, wanted, log, crs)?,
            IssuesTarget::Apart(target) => {
                let old = target.path().filter(|path| path.exists());
                if delivery.has_issues() || old.map_or(Ok(false), |path| has_other_layers(path, target))? {
                    let mut draft = Draft::start(target, &Destination::default(), run)?;
                    delivery.write_issues(&mut draft, target, &target.layer, log, crs)?;
                    staged.extend(draft.close()?);
                } else {
                    stale.extend(old.filter(|path| holds_our_issues(path)).cloned());
                }
            }
            IssuesTarget::Nowhere if delivery.has_issues() => {
                run.report.warn("the issues are counted but not written; name a file for them with --issues-file");
            }
            IssuesTarget::Nowhere => {}
        }
        if let (Some(slot), Some(rows)) = (&delivery.preview, &self.gathered) {
            let (issues, _) = delivery.gather_issues(log, crs, &Format::Ipc)?;
            let scene =
                Scene { rows, issues: &issues, backdrop, finisher: &self.sink.finisher, input_extent: log.extent() };
            staged.push(preview::draw(slot, &scene)?);
        }
        run.cancel.check()?;
        staged.extend(self.draft.close()?);
        Staged::publish(staged, &stale)?;
        let mut summary = run.report.summary();
        summary.output = Some(result.label.clone());
        summary.output_layer = result.has_layers().then(|| result.layer.clone());
        Ok(summary)
    }
}
