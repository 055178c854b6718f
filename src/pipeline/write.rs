//! Writing one layer to its target, aside from where it will appear.

use std::path::Path;

use arrow_schema::SchemaRef;

use super::targets::{Place, Target};
use super::{Run, ordered};
use crate::error::{Context, Error, Result, Stream};
use crate::geom::wkb::GeometryType;
use crate::io::arrow_write::{ArrowLayout, IpcWriter, ParquetOptions, ParquetWriter, native_type};
use crate::io::crs::Crs;
use crate::io::format::Format;
use crate::io::ogr_write::{LayerPlan, OgrWriter};
use crate::io::rows::{Census, Rows};
use crate::io::schema;
use crate::io::spool::{Spool, SpoolWriter};
use crate::io::staging::Staged;
use crate::options::{Destination, GeometryEncoding};

/// The columns and CRS of a layer, and the user's wishes for it.
pub struct Layer<'a> {
    pub schema: SchemaRef,
    pub crs: Option<&'a Crs>,
    pub wishes: &'a Destination,
}

/// Rows on disk, for writers that must know the geometry types or the extent before the first row.
#[derive(Clone)]
pub struct Gathered {
    pub spool: Spool,
    pub census: Census,
}

impl Gathered {
    pub fn from(rows: Stream<Rows>, run: &Run) -> Result<Self> {
        let (mut spool, mut census) = (SpoolWriter::unnamed(&run.tmp_dir)?, Census::default());
        for rows in rows {
            let rows = rows?;
            census.add(&rows.geometry.census);
            spool.write(&rows.to_batch()?)?;
        }
        Ok(Self { spool: spool.finish()?, census })
    }

    pub fn rows(&self, run: &Run) -> Result<Stream<Rows>> {
        Ok(ordered::map(run, self.spool.read()?, Rows::from_batch))
    }
}

/// A dataset being written. Dropping it leaves no trace.
pub struct Draft {
    target: Target,
    staged: Option<Staged>,
    ogr: Option<OgrWriter>,
}

impl Draft {
    pub fn start(target: &Target, wishes: &Destination, run: &Run) -> Result<Self> {
        let staged = if let Place::File(slot) = &target.place { Some(slot.stage()?) } else { None };
        let (label, report) = (&target.label, &run.report);
        let ogr = match (&target.place, &target.format, &staged) {
            (Place::Database(connection), ..) => Some(OgrWriter::update(connection, label, report)?),
            (Place::File(slot), Format::Ogr(driver), Some(staged)) => {
                let path = staged.path.to_string_lossy();
                Some(if has_other_layers(&slot.path, target)? {
                    std::fs::copy(&slot.path, &staged.path).writing(label)?;
                    OgrWriter::update(&path, label, report)?
                } else {
                    OgrWriter::create(driver, &path, &wishes.creation_options, label, report)?
                })
            }
            _ => None,
        };
        Ok(Self { target: target.clone(), staged, ogr })
    }

    /// Whether rows can be written as they come.
    pub fn streams(&self, wishes: &Destination) -> bool {
        self.ogr.is_none() && wishes.encoding == GeometryEncoding::Wkb
    }

    pub fn write_stream(
        &self,
        layer: &Layer,
        rows: Stream<Rows>,
        native: Option<GeometryType>,
        run: &Run,
    ) -> Result<()> {
        let (path, label, wishes) =
            (self.staged.as_ref().map(|staged| staged.path.as_path()), &self.target.label, layer.wishes);
        let parquet_path = path.filter(|_| self.target.format == Format::Parquet);
        let geometry = wishes.geometry_column.as_deref().unwrap_or("geometry");
        let layout = ArrowLayout::new(&layer.schema, geometry, layer.crs, native, parquet_path.is_some(), &run.report)?;
        let Some(path) = parquet_path else {
            let mut writer = IpcWriter::create(path, label, layout)?;
            rows.into_iter().try_for_each(|rows| writer.append(&rows?))?;
            return writer.finish();
        };
        let options = ParquetOptions::parse(wishes.creation_options.iter().chain(&wishes.layer_options))?;
        let mut writer = ParquetWriter::create(path, label, layout, options)?;
        let (encoder, groups) = (writer.encoder.clone(), row_groups(rows, options.row_group_rows, run.share_bytes()));
        ordered::map(run, groups, move |group| encoder.encode(group)).try_for_each(|group| writer.append(group?))?;
        writer.finish()
    }

    pub fn write_gathered(&mut self, name: &str, layer: &Layer, rows: &Gathered, run: &Run) -> Result<()> {
        let (types, wishes) = (rows.census.types, layer.wishes);
        let Some(ogr) = &mut self.ogr else {
            let native = (wishes.encoding == GeometryEncoding::GeoArrow)
                .then(|| native_type(types))
                .transpose()
                .writing(&self.target.label)?;
            return self.write_stream(layer, rows.rows(run)?, native, run);
        };
        ogr.delete_layer(name)?;
        let (geometry_column, options) = (wishes.geometry_column.as_deref(), &wishes.layer_options);
        let plan = LayerPlan { name, schema: &layer.schema, crs: layer.crs, types, geometry_column, options };
        let advance = run.stage("write", Some(rows.census.rows));
        let batches =
            rows.spool.read()?.inspect(|batch| advance(batch.as_ref().map_or(0, |batch| batch.num_rows() as u64)));
        ogr.write_layer(&plan, batches.map(|batch| batch.map(Rows::split_batch)))
    }

    /// Removes the issues that an earlier run left under `wanted`, and returns the name for this run's:
    /// `wanted`, unless a layer of the user's has it.
    pub fn clear_issues_layer(&mut self, wanted: &str) -> Result<String> {
        let Some(ogr) = &mut self.ogr else { return Ok(wanted.into()) };
        let layers = ogr.layers();
        let name =
            schema::free_name(wanted, layers.iter().filter(|(_, is_issues)| !is_issues).map(|layer| layer.0.as_str()));
        ogr.delete_layer(&name).map(|()| name)
    }

    /// Closes the dataset. A file is then ready to be published, and a database has committed.
    pub fn close(self) -> Result<Option<Staged>> {
        self.ogr.map_or(Ok(()), OgrWriter::close).map(|()| self.staged)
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

/// Gathers batches into groups of up to `max_rows` rows, or about `max_bytes`.
fn row_groups(
    mut rows: Stream<Rows>,
    max_rows: usize,
    max_bytes: usize,
) -> impl Iterator<Item = Result<Vec<Rows>>> + Send {
    let mut rest: Option<Rows> = None;
    let mut next_group = move || {
        let (mut group, mut count, mut bytes) = (Vec::new(), 0, 0);
        while count < max_rows && bytes < max_bytes {
            let Some(mut batch) = rest.take().map(Ok).or_else(|| rows.next()).transpose()? else { break };
            rest = batch.split_off(max_rows - count);
            (count, bytes) = (count + batch.attributes.num_rows(), bytes + batch.byte_count());
            group.push(batch);
        }
        Ok((!group.is_empty()).then_some(group))
    };
    std::iter::from_fn(move || next_group().transpose())
}
