//! Writing one layer to its target, aside from where it will appear.

use std::path::Path;

use super::gathered::Gathered;
use super::staging::Staged;
use super::targets::{Storage, Target};
use crate::error::{Context, Error, Result};
use crate::io::arrow::ipc_write::IpcOutput;
use crate::io::arrow::parquet_write::{ParquetOptions, ParquetOutput};
use crate::io::format::Format;
use crate::io::ogr::write::OgrWriter;
use crate::io::table::rows::Rows;
use crate::io::writer::{LayerPlan, LayerWriter};
use crate::options::Destination;
use crate::runtime::Run;

/// A dataset being written. Dropping it leaves no trace.
pub struct Draft {
    pub writer: Box<dyn LayerWriter>,
    staged: Option<Staged>,
}

impl Draft {
    pub fn start(target: &Target, destination: &Destination, run: &Run) -> Result<Self> {
        let label = target.label.clone();
        let encoding = destination.encoding;
        let ipc = |path| Box::new(IpcOutput { path, label: label.clone(), encoding, report: run.report.clone() });
        let slot = match &target.storage {
            Storage::File(slot) => slot,
            Storage::StandardOutput => return Ok(Self { writer: ipc(None), staged: None }),
            Storage::Database(connection) => {
                return Ok(Self { writer: Box::new(OgrWriter::update(connection, &label, run)?), staged: None });
            }
        };
        let staged = slot.stage()?;
        let path = staged.path.clone();
        let writer: Box<dyn LayerWriter> = match &target.format {
            Format::Ipc => ipc(Some(path)),
            Format::Parquet => {
                let options =
                    ParquetOptions::parse(destination.creation_options.iter().chain(&destination.layer_options))?;
                Box::new(ParquetOutput { path, label, encoding, options, run: run.clone() })
            }
            Format::Ogr(_) if has_other_layers(&slot.path, target)? => {
                std::fs::copy(&slot.path, &path).writing(&label)?;
                Box::new(OgrWriter::update(&path.to_string_lossy(), &label, run)?)
            }
            Format::Ogr(driver) => Box::new(OgrWriter::create(
                driver,
                &path.to_string_lossy(),
                &destination.creation_options,
                &label,
                run,
            )?),
        };
        Ok(Self { writer, staged: Some(staged) })
    }

    pub fn write_gathered(&mut self, plan: LayerPlan, rows: &Gathered, run: &Run) -> Result<()> {
        let advance = run.stage("write", Some(rows.stats.rows));
        let count = move |batch: &Result<Rows>| advance(batch.as_ref().map_or(0, |rows| rows.geometry.stats.rows));
        self.writer
            .write_layer(&LayerPlan { types: rows.stats.types, ..plan }, Box::new(rows.rows(run)?.inspect(count)))
    }

    /// Closes the dataset. A file is then ready to be published, and a database has committed.
    pub fn close(self) -> Result<Option<Staged>> {
        self.writer.close()?;
        Ok(self.staged)
    }
}

/// Whether an existing file must be kept, because it holds more than what this run replaces.
pub fn has_other_layers(path: &Path, target: &Target) -> Result<bool> {
    if !target.has_layers() {
        return Ok(false);
    }
    let size = |suffix: &str| std::fs::metadata(format!("{}{suffix}", path.display())).map_or(0, |file| file.len());
    if size("-wal") > 0 || size("-journal") > 0 {
        return Err(Error::write(
            &target.label,
            "another program has unsaved changes in it (its -wal or -journal file is not empty); close it there first",
        ));
    }
    Ok(size("") > 0 && OgrWriter::holds_more_than(path, &target.layer))
}
