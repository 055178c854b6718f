//! Delivering a result with its issues and picture: all appear together, or none does.

use std::path::PathBuf;

use super::preview::{self, Scene};
use super::shaping::{Finish, Finisher, Shaping};
pub use super::targets::Inputs;
use super::targets::{IssuesTarget, Target, holds_our_issues};
use super::write::{Draft, Gathered, Layer, has_other_layers};
use super::{Backdrop, Output, Run, ordered};
use crate::error::{Context, Error, Result, Stream};
use crate::geom::wkb;
use crate::io::crs::Crs;
use crate::io::format::Format;
use crate::io::rows::{GeometryBuilder, Rows};
use crate::io::staging::{Slot, Staged};
use crate::issues::IssueTable;
use crate::options::{Destination, Part};
use crate::summary::Summary;

/// The places of a run's outputs, known to be free.
pub struct Delivery {
    pub finish: Finish,
    wishes: Destination,
    result: Target,
    issues: IssuesTarget,
    preview: Option<Slot>,
    run: Run,
}

/// A result that is written, but not yet in place.
pub struct Written<'a> {
    delivery: &'a Delivery,
    shaping: &'a Shaping,
    draft: Draft,
    gathered: Option<Gathered>,
}

fn finish_for(target: &Target, crs: Option<Crs>, explode: bool) -> Result<Finish> {
    let crs = if target.format.needs_wgs84() { Some(Crs::wgs84().or_fail()?) } else { crs };
    Ok(Finish { crs, explode, drops_measures: (!target.format.holds_measures()).then(|| target.label.clone()) })
}

impl Delivery {
    pub fn plan(destination: &Destination, part: Option<Part>, inputs: &Inputs, run: &Run) -> Result<Self> {
        let crs = destination.crs.as_deref().map(Crs::parse).transpose().map_err(Error::Usage)?;
        let result = Target::of(destination, part, inputs, &run.report)?;
        let finish = finish_for(&result, crs.clone(), destination.explode)?;
        if let Some((asked, _)) = crs.zip(finish.crs.as_ref()).filter(|(asked, given)| !asked.same_as(given)) {
            return Err(Error::Usage(format!(
                "the format of {} is always in EPSG:4326, so it cannot be in {asked}",
                result.label
            )));
        }
        let preview = destination
            .preview
            .as_deref()
            .map(|path| preview::claim(path, destination.overwrite, &inputs.files))
            .transpose()?;
        let issues = result.issues(destination, part.is_some(), inputs)?;
        Ok(Self { finish, wishes: destination.clone(), result, issues, preview, run: run.clone() })
    }

    pub fn path(&self) -> Option<&PathBuf> {
        self.result.path()
    }

    pub fn write<'a>(&'a self, shaping: &'a Shaping, outputs: Stream<Output>) -> Result<Written<'a>> {
        let (run, wishes) = (&self.run, &self.wishes);
        let mut draft = Draft::start(&self.result, wishes, run)?;
        let (layer, rows) = (
            Layer { schema: shaping.schema.clone(), crs: shaping.finisher.crs.as_ref(), wishes },
            recorded(shaping, outputs, run),
        );
        let mut gathered = None;
        if draft.streams(wishes) && self.preview.is_none() {
            draft.write_stream(&layer, rows, None, run)?;
        } else {
            draft.write_gathered(&self.result.layer, &layer, gathered.insert(Gathered::from(rows, run)?), run)?;
        }
        Ok(Written { delivery: self, shaping, draft, gathered })
    }
}

/// The rows of `outputs`, whose counts and issues are recorded as they pass.
pub fn recorded(shaping: &Shaping, outputs: Stream<Output>, run: &Run) -> Stream<Rows> {
    let (log, report) = (shaping.log.clone(), run.report.clone());
    let record = move |output: Result<Output>| {
        let Output { rows, entry } = output?;
        log.record(entry)?;
        report.edit().rows_out += rows.geometry.census.rows;
        Ok((rows.geometry.census.rows > 0).then_some(rows))
    };
    Box::new(outputs.filter_map(move |output| record(output).transpose()))
}

impl Written<'_> {
    /// The issues, with geometry as `target` needs it, and their CRS.
    fn gather_issues(&self, target: &Target) -> Result<(Gathered, Option<Crs>)> {
        let run = &self.delivery.run;
        let finisher = Finisher::new(
            self.shaping.crs.as_ref(),
            &finish_for(target, self.delivery.finish.crs.clone(), false)?,
            &Default::default(),
        )?;
        let crs = finisher.crs.clone();
        let rows = ordered::map(run, self.shaping.log.read()?, move |batch| {
            let ((attributes, shapes), mut geometry) = (Rows::split_batch(batch), GeometryBuilder::default());
            for bytes in &shapes {
                geometry.push_shape(
                    bytes.map(wkb::from_bytes).transpose().or_fail()?.and_then(|shape| finisher.apply(shape)).as_ref(),
                );
            }
            Ok(Rows { attributes, geometry: geometry.finish()? })
        });
        Ok((Gathered::from(rows, run)?, crs))
    }

    /// Writes the issues and the picture, and puts all in place with any `others` of the operation's.
    pub fn publish(mut self, backdrop: &Backdrop, others: Vec<Staged>) -> Result<Summary> {
        let Delivery { result, run, .. } = self.delivery;
        let (mut staged, mut stale, plain) = (others, Vec::new(), Destination::default());
        let has_issues = !run.report.edit().issues.is_empty();
        let write_issues = |draft: &mut Draft, target: &Target, name: &str, (rows, crs): &(Gathered, Option<Crs>)| {
            let mut summary = run.report.edit();
            (summary.issues_output, summary.issues_layer) =
                (Some(target.label.clone()), target.has_layers().then(|| name.into()));
            drop(summary);
            draft.write_gathered(
                name,
                &Layer { schema: IssueTable::schema(), crs: crs.as_ref(), wishes: &plain },
                rows,
                run,
            )
        };
        match &self.delivery.issues {
            IssuesTarget::Inside(wanted) => {
                let name = self.draft.clear_issues_layer(wanted)?;
                if has_issues {
                    let issues = self.gather_issues(result)?;
                    write_issues(&mut self.draft, result, &name, &issues)?;
                }
            }
            IssuesTarget::Apart(target) if has_issues => {
                let mut draft = Draft::start(target, &plain, run)?;
                let name = draft.clear_issues_layer(&target.layer)?;
                write_issues(&mut draft, target, &name, &self.gather_issues(target)?)?;
                staged.extend(draft.close()?);
            }
            IssuesTarget::Apart(target) => match target.path().filter(|path| path.exists()) {
                Some(path) if has_other_layers(path, target)? => {
                    let mut draft = Draft::start(target, &plain, run)?;
                    draft.clear_issues_layer(&target.layer)?;
                    staged.extend(draft.close()?);
                }
                old => stale.extend(old.filter(|path| holds_our_issues(path)).cloned()),
            },
            IssuesTarget::Nowhere if has_issues => {
                run.report.warn("the issues are counted but not written; name a file for them with --issues-file")
            }
            IssuesTarget::Nowhere => {}
        }
        if let Some((slot, rows)) = self.delivery.preview.as_ref().zip(self.gathered.as_ref()) {
            let issues = self.gather_issues(&Target { format: Format::Ipc, ..result.clone() })?.0;
            staged.push(preview::draw(slot, &Scene { rows, issues: &issues, backdrop, shaping: self.shaping })?);
        }
        staged.extend(self.draft.close()?);
        Staged::publish(staged, &stale)?;
        let mut summary = run.report.edit().clone();
        (summary.output, summary.output_layer) =
            (Some(result.label.clone()), result.has_layers().then(|| result.layer.clone()));
        Ok(summary)
    }
}
