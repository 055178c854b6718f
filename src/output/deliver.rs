//! Delivering a result with its issues and picture: all appear together, or none does.

use super::report;
use crate::flag::REPORT;
use std::path::PathBuf;
use std::sync::Arc;

use super::draft::Draft;
use super::gathered::Gathered;
use super::issue_rows::IssueRows;
use super::labels::LabelSources;
use super::preview::{self, Scene};
use super::publish::Publication;
use super::split_by::Splitting;
use super::staging::Staged;
use super::targets::{IssuesTarget, Storage, Target};
use super::{Backdrop, Finish, RowSink, Slot};
use crate::crs::Crs;
use crate::error::{Context, counted};
use crate::error::{Error, Result, Stream};
use crate::flag::ALLOW_EMPTY;
use crate::flag::{CHECK, EXPLODE, Flag, GEOMETRY_ENCODING, ISSUES_FILE, PART, PREVIEW, PREVIEW_COLUMN, SPLIT_BY};
use crate::io::format::Format;
use crate::io::input::ReadSet;
use crate::io::json::geojson_write::GeoJsonOptions;
use crate::io::table::rows::Rows;
use crate::io::table::schema;
use crate::io::writer::LayerPlan;
use crate::issues::IssueLog;
use crate::options::{Destination, GeometryEncoding, Part};
use crate::runtime::{Report, Run};
use crate::summary::Summary;

/// The places of a run's outputs, known to be free.
pub struct Delivery {
    pub finish: Finish,
    destination: Destination,
    result: Target,
    issues: IssuesTarget,
    preview: Option<Slot>,
    report: Option<(Slot, report::Datasets)>,
    splitting: Option<Splitting>,
    labels: Option<LabelSources>,
    /// Whether the result is written without its geometry.
    is_plain: bool,
    is_part: bool,
    run: Run,
}

/// A result that is written, but not yet in place.
pub struct Written<'a> {
    delivery: &'a Delivery,
    sink: &'a RowSink,
    /// `None` if only the issues are to be written.
    draft: Option<Draft>,
    gathered: Option<Gathered>,
    /// In place of a draft: a file for each value, with its name.
    split_files: Option<Vec<(String, Staged)>>,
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
        if part.is_some() && destination.split_by.is_some() {
            return Err(Error::usage(format!("{SPLIT_BY} needs every feature, so it cannot go with {PART}")));
        }
        let splitting = Splitting::of(destination, inputs)?;
        let model = splitting.as_ref().map(Splitting::model);
        let mut result = Target::of(model.as_ref().unwrap_or(destination), part, inputs, run)?;
        if model.is_some() {
            result.label = destination.dataset.clone();
        }
        Self::around(result, splitting, destination, part, inputs, run)
    }

    /// For a run that writes only issues: those go where they would if it wrote a result.
    pub fn plan_issues(destination: &Destination, inputs: &ReadSet, run: &Run) -> Result<Self> {
        if destination.split_by.is_some() || destination.explode {
            return Err(Error::usage(format!("{CHECK} writes no rows, so it cannot go with {SPLIT_BY} or {EXPLODE}")));
        }
        let unwritten = Destination { overwrite: true, ..destination.clone() };
        Self::around(Target::of(&unwritten, None, &ReadSet::default(), run)?, None, destination, None, inputs, run)
    }

    fn around(
        result: Target,
        splitting: Option<Splitting>,
        destination: &Destination,
        part: Option<Part>,
        inputs: &ReadSet,
        run: &Run,
    ) -> Result<Self> {
        let crs = destination.crs.as_deref().map(Crs::parse).transpose().map_err(Error::usage)?;

        let mut finish =
            Finish { explode: destination.explode, ..Finish::for_format(&result.format, &result.label, crs.clone())? };
        let options = destination.creation_options.iter().chain(&destination.layer_options);
        if result.format == Format::GeoJson && GeoJsonOptions::parse(options, &run.report)?.is_rfc_7946 {
            finish.crs = Some(Crs::wgs84().or_fail()?);
        }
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
        let report =
            destination.report.as_ref().map(|path| report::claim(path, destination.overwrite, inputs)).transpose()?;
        if !destination.is_drawn() && destination.preview_column.is_some() {
            return Err(Error::usage(format!("{PREVIEW_COLUMN} colours a picture, so it needs {PREVIEW} or {REPORT}")));
        }
        let issues = match &splitting {
            Some(splitting) => result.issues_of_all(&splitting.name_for_issues(), destination, inputs, run)?,
            None => result.issues(destination, part.is_some(), inputs, run)?,
        };
        let has_sheet_of_issues = matches!(&issues, IssuesTarget::Apart(target) if target.format.is_spreadsheet());
        let is_plain = destination.no_geometry && (!has_sheet_of_issues || result.format.is_spreadsheet());
        if is_plain {
            result.expect_table()?;
        }
        let labels = LabelSources::open(destination, inputs, run)?;
        let mut this = Self {
            finish,
            destination: destination.clone(),
            result,
            issues,
            preview: None,
            report: None,
            splitting,
            labels,
            is_plain,
            is_part: part.is_some(),
            run: run.clone(),
        };
        if let Some(slot) = &preview {
            this.refuse_same_file(slot, PREVIEW)?;
        }
        this.preview = preview;
        if let Some((slot, _)) = &report {
            this.refuse_same_file(slot, REPORT)?;
        }
        this.report = report;
        Ok(this)
    }

    /// Tells that every coordinate will be on that `step`, of which a format may take advantage.
    pub fn expect_step(&mut self, step: Option<f64>) {
        self.destination.step = step;
    }

    /// Fails if `slot`, which `flag` names, is the place of another output.
    pub fn refuse_same_file(&self, slot: &Slot, flag: Flag) -> Result<()> {
        let issues = if let IssuesTarget::Apart(target) = &self.issues { target.path() } else { None };
        let others =
            [("output", self.path()), ("issues", issues), ("preview", self.preview.as_ref().map(|slot| &slot.path))];
        match others.into_iter().find(|(_, path)| *path == Some(&slot.path)) {
            Some((other, _)) => {
                Err(Error::Usage(format!("{flag} names the {other} itself; give it a file of its own")))
            }
            None => Ok(()),
        }
    }

    /// Fails unless the result can be a table with no geometry.
    pub fn expect_table(&self) -> Result<()> {
        if self.preview.is_some() {
            return Err(Error::usage(format!("the result is a table with no geometry, so it can have no {PREVIEW}")));
        }
        self.result.expect_table()
    }

    pub fn path(&self) -> Option<&PathBuf> {
        self.result.path()
    }

    fn preview_column(&self, sink: &RowSink) -> Result<Option<usize>> {
        let find = |name: &String| {
            schema::find(&sink.schema, name)
                .map_err(|cause| Error::Usage(format!("{PREVIEW_COLUMN}: the result: {cause}")))
        };
        self.destination.preview_column.as_ref().map(find).transpose()
    }

    /// Writes the `rows` that `sink` made.
    pub fn write<'a>(&'a self, sink: &'a RowSink, rows: Stream<Rows>) -> Result<Written<'a>> {
        let Self { destination, run, .. } = self;

        self.preview_column(sink)?;
        let plan = LayerPlan {
            kind: sink.kind,
            has_geometry: sink.has_geometry && !self.is_plain,
            geometry_column: destination.geometry_column.as_deref(),
            options: &destination.layer_options,
            ..LayerPlan::new(&self.result.layer, &sink.schema, sink.finisher.crs.as_ref())
        };
        let rows = count_rows(rows, &run.report);
        if !plan.has_geometry && destination.encoding != GeometryEncoding::Wkb {
            run.report.no_effect(GEOMETRY_ENCODING, "the result is a table with no geometry");
        }
        let mut gathered = None;
        if let Some(splitting) = &self.splitting {
            let rows =
                if destination.is_drawn() { gathered.insert(Gathered::new(rows, run)?).rows(run)? } else { rows };
            let split_files = Some(splitting.write(&plan, rows, run)?);
            return Ok(Written { delivery: self, sink, draft: None, gathered, split_files });
        }
        let mut draft = Draft::start(&self.result, destination, run)?;
        if draft.writer.streams() && !destination.is_drawn() {
            draft.writer.write_layer(&plan, rows)?;
        } else {
            draft.write_gathered(plan, gathered.insert(Gathered::new(rows, run)?), run)?;
        }
        Ok(Written { delivery: self, sink, draft: Some(draft), gathered, split_files: None })
    }

    /// A part may well give no rows, but a whole run that gives none has most likely been given the wrong input or CRS.
    fn refuse_if_all_dropped(&self) -> Result<()> {
        let summary = self.run.report.summary();
        if summary.rows_out > 0 || self.destination.allow_empty || self.is_part {
            return Ok(());
        }
        if summary.rows_in == 0 {
            self.run.report.warn("the input has no features; check the layer and any filter");
            return Ok(());
        }
        let issues: String = summary.issues.iter().map(|(kind, count)| format!(", {count} {kind}")).collect();
        Err(Error::Failed(format!(
            "the result has no rows ({} in{issues}). Check the input and its CRS, or give {ALLOW_EMPTY} to write the result and its issues all the same",
            counted(summary.rows_in, "feature")
        )))
    }

    /// Writes no result. The `rows` are read only for a map.
    pub fn skip<'a>(&'a self, sink: &'a RowSink, rows: Stream<Rows>) -> Result<Written<'a>> {
        let gathered = self.destination.is_drawn().then(|| Gathered::new(rows, &self.run)).transpose()?;
        Ok(Written { delivery: self, sink, draft: None, gathered, split_files: None })
    }
}

impl Written<'_> {
    /// Writes the issues and the picture, and puts all in place with any `others` of the operation's.
    pub fn publish(mut self, log: &IssueLog, backdrop: &Backdrop, others: Vec<Staged>) -> Result<Summary> {
        let delivery = self.delivery;
        let Delivery { result, run, .. } = delivery;
        if self.draft.is_some() || self.split_files.is_some() {
            delivery.refuse_if_all_dropped()?;
        }
        let issues = IssueRows {
            log,
            crs: self.sink.crs.as_ref(),
            output_crs: delivery.finish.crs.as_ref(),
            output_layer: &result.layer,
            labels: delivery.labels.as_ref().map(|sources| sources.look_up(log, run).map(Arc::new)).transpose()?,
            plain_csv: delivery.destination.no_geometry,
            run,
        };
        let mut publication = Publication { staged: others, ..Publication::default() };
        let has_result =
            self.split_files.is_some() || (self.draft.is_some() && !matches!(result.storage, Storage::Host(_)));
        if let Some(rows) = self.gathered.as_ref().filter(|_| delivery.destination.is_drawn()) {
            let (issues, _) = issues.gather(&Format::Ipc, self.sink.finisher.crs.as_ref())?;
            let scene = Scene {
                rows,
                issues: &issues,
                backdrop,
                finisher: &self.sink.finisher,
                input_extent: log.extent(),
                column: delivery.preview_column(self.sink)?,
            };
            if let Some(slot) = &delivery.preview {
                publication.staged.push(preview::draw(slot, &scene)?);
            }
            if let Some(place) = &delivery.report {
                let mut summary = run.report.summary();
                summary.output = summary.output.or(has_result.then(|| result.label.clone()));
                publication.staged.push(report::write(place, &scene, &summary, &delivery.destination)?);
            }
        }
        let receiver = &delivery.destination.receiver;
        if let Some(receiver) = receiver {
            issues.hand_to(&*receiver.0)?;
        }
        let (outputs, files): (Vec<_>, Vec<_>) = self.split_files.into_iter().flatten().unzip();
        publication.staged.extend(files);
        if let IssuesTarget::Inside(wanted) = &delivery.issues {
            match &mut self.draft {
                Some(draft) => issues.write_into(draft, result, wanted)?,
                None => issues.write_apart(&Target { layer: wanted.clone(), ..result.clone() }, &mut publication)?,
            }
        }
        if let Some(draft) = self.draft {
            draft.hand_to(&mut publication)?;
        }
        match &delivery.issues {
            IssuesTarget::Apart(target) => issues.write_apart(target, &mut publication)?,
            IssuesTarget::Nowhere if !issues.is_empty() && receiver.is_none() => {
                run.report
                    .warn(format!("the issues are counted but not written; name a file for them with {ISSUES_FILE}"));
            }
            _ => {}
        }
        publication.publish(run)?;
        let mut summary = run.report.summary();
        if has_result {
            summary.output = Some(result.label.clone());
            summary.output_layer = (result.has_layers() && delivery.splitting.is_none()).then(|| result.layer.clone());
            summary.outputs = outputs;
        }
        Ok(summary)
    }
}
