//! Opening a target for writing, in a way that shows nothing until it is published.

use super::gathered::Gathered;
use super::geodatabase;
use super::publish::Publication;
use super::staging::{Arrival, Staged};
use super::targets::{Storage, Target};
use crate::error::{Context, Error, Result};
use crate::flag::SPLIT_BY;
use crate::io::arrow::host_write::HostOutput;
use crate::io::arrow::ipc_write::IpcOutput;
use crate::io::arrow::parquet_write::{ParquetOptions, ParquetOutput};
use crate::io::format::Format;
use crate::io::gpkg::merge::Change;
use crate::io::gpkg::write::GpkgWriter;
use crate::io::json::geojson_write::GeoJsonOptions;
use crate::io::json::geojson_write::GeoJsonOutput;
use crate::io::json::topojson_write::TopoJsonOutput;
use crate::io::ogr::write::OgrWriter;
use crate::io::table::rows::Rows;
use crate::io::writer::{LayerPlan, LayerWriter};
use crate::options::Destination;
use crate::runtime::Run;

/// A dataset being written. Dropping it leaves no trace.
pub struct Draft {
    pub writer: Box<dyn LayerWriter>,
    /// `None` for standard output, a result in memory, and for a dataset that is changed in a transaction.
    staged: Option<Staged>,
}

impl Draft {
    pub fn start(target: &Target, destination: &Destination, run: &Run) -> Result<Self> {
        let label = target.label.clone();
        let encoding = destination.encoding;
        let options = &destination.creation_options;
        let ipc = |path| Box::new(IpcOutput { path, label: label.clone(), encoding, report: run.report.clone() });
        let in_place = |writer: OgrWriter| Self { writer: Box::new(writer), staged: None };
        let slot = match &target.storage {
            Storage::StandardOutput => return Ok(Self { writer: ipc(None), staged: None }),
            Storage::Host(receiver) => {
                let writer = HostOutput { receiver: receiver.0.clone(), encoding, report: run.report.clone() };
                return Ok(Self { writer: Box::new(writer), staged: None });
            }
            Storage::Database(connection) => return OgrWriter::update(connection, &label, run).map(in_place),
            Storage::File(slot) if target.format.is("SQLite") && slot.is_taken() => {
                return OgrWriter::update_in_place(&slot.path, &label, run).map(in_place);
            }
            Storage::File(slot) => slot,
        };
        let mut staged = Staged::new(slot)?;
        let path = staged.path.clone();
        let writer: Box<dyn LayerWriter> = match &target.format {
            Format::Ipc => ipc(Some(path)),
            Format::Parquet => {
                let options = ParquetOptions::parse(options.iter().chain(&destination.layer_options))?;
                Box::new(ParquetOutput { path, label, encoding, options, run: run.clone() })
            }
            Format::TopoJson => {
                let earlier = destination.earlier_layers.as_ref().map(|earlier| earlier.0.clone()).unwrap_or_default();
                Box::new(TopoJsonOutput { path, label, step: destination.step, earlier, report: run.report.clone() })
            }
            Format::GeoJson | Format::GeoJsonSeq => {
                let options = GeoJsonOptions::parse(options.iter().chain(&destination.layer_options), &run.report)?;
                let is_sequence = target.format == Format::GeoJsonSeq;
                Box::new(GeoJsonOutput { path, label, is_sequence, options, run: run.clone() })
            }
            format if format.is("GPKG") => {
                let output_layer = target.layer.clone();
                let overwrite = destination.overwrite;
                staged.arrival = Arrival::Merge(Change {
                    output_layer,
                    has_result: true,
                    overwrite,
                    takes_issues: false,
                    issues: None,
                });
                Box::new(GpkgWriter::new(&path, options, &label, run))
            }
            Format::Ogr(_) if slot.path.is_dir() => {
                staged.arrival = Arrival::Exchange(geodatabase::copy_aside(&slot.path, &path).writing(&label)?);
                Box::new(OgrWriter::update(&path.to_string_lossy(), &label, run)?)
            }
            Format::Ogr(driver) => Box::new(OgrWriter::create(driver, &path.to_string_lossy(), options, &label, run)?),
        };
        Ok(Self { writer, staged: Some(staged) })
    }

    /// [`Self::start`] for one of many files, none of which can wait in an open transaction.
    pub fn start_aside(target: &Target, destination: &Destination, run: &Run) -> Result<Self> {
        let draft = Self::start(target, destination, run)?;
        if draft.staged.is_none() {
            return Err(Error::write(
                &target.label,
                format!("{SPLIT_BY} cannot add to a database; write GeoPackages or new files"),
            ));
        }
        Ok(draft)
    }

    /// Ends the writing of a draft that was started aside. It then holds no file open, and no thread.
    pub fn into_staged(self) -> Result<Staged> {
        self.writer.close()?;
        let mut staged = self.staged.ok_or("it was not written aside").or_fail()?;
        staged.finish_writing().map(|()| staged)
    }

    /// What a GeoPackage is to get.
    pub fn change(&mut self) -> Option<&mut Change> {
        match &mut self.staged.as_mut()?.arrival {
            Arrival::Merge(change) => Some(change),
            _ => None,
        }
    }

    pub fn write_gathered(&mut self, plan: LayerPlan, rows: &Gathered, run: &Run) -> Result<()> {
        let advance = run.stage("write", Some(rows.stats.rows));
        let count = move |batch: &Result<Rows>| advance(batch.as_ref().map_or(0, |rows| rows.geometry.stats.rows));
        self.writer
            .write_layer(&LayerPlan { types: rows.stats.types, ..plan }, Box::new(rows.rows(run)?.inspect(count)))
    }

    /// Ends the writing. A transaction stays open until the publication.
    pub fn hand_to(self, publication: &mut Publication) -> Result<()> {
        match self.staged {
            Some(staged) => {
                self.writer.close()?;
                publication.staged.push(staged);
            }
            None => publication.transactions.push(self.writer),
        }
        Ok(())
    }
}
