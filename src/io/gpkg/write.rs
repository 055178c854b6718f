//! Writing a new GeoPackage. GDAL makes each layer's schema; its rows and index go in through SQLite.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_schema::Schema;
use rusqlite::limits::Limit;
use rusqlite::{Connection, ErrorCode};

use super::catalogue::{ANY_GEOMETRY, GeometryEntry};
use super::rtree::{self, Packer};
use super::values::EncodedRows;
use super::{descriptions, sql};
use crate::error::{Context, Fallible, Result, Stream, explained};
use crate::flag::LCO;
use crate::gdal::config;
use crate::io::ogr::write::OgrWriter;
use crate::io::table::description::ColumnDescription;
use crate::io::table::rows::{GeometryStats, Rows};
use crate::io::table::schema;
use crate::io::writer::{LayerPlan, LayerWriter};
use crate::runtime::{Run, ordered};
use ogrcut_kernel::{GeometryType, TypeSet};

/// Rows in one statement. Each statement also updates the table's counter.
const ROWS_AT_ONCE: usize = 64;

/// A file that nobody else uses until it is closed, and that is thrown away if the run fails.
pub struct GpkgWriter {
    path: PathBuf,
    label: String,
    creation_options: Vec<String>,
    /// The layers so far.
    layers: Vec<String>,
    run: Run,
}

impl GpkgWriter {
    pub fn new(path: &Path, creation_options: &[String], label: &str, run: &Run) -> Self {
        Self {
            path: path.into(),
            label: label.into(),
            creation_options: creation_options.to_vec(),
            layers: Vec::new(),
            run: run.clone(),
        }
    }

    /// The file as GDAL writes it, for one more layer.
    fn through_gdal(&mut self, layer: &str) -> Result<Box<OgrWriter>> {
        let path = self.path.to_string_lossy();
        let writer = if self.layers.is_empty() {
            OgrWriter::create("GPKG", &path, &self.creation_options, &self.label, &self.run)?
        } else {
            config::with_options(&[("OGR_SQLITE_SYNCHRONOUS", "OFF")], || {
                OgrWriter::update(&path, &self.label, &self.run)
            })?
        };
        self.layers.push(layer.into());
        Ok(Box::new(writer))
    }

    fn open(&self) -> Fallible<Connection> {
        let database = sql::open_to_change(&self.path)?;
        database.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")?;
        Ok(database)
    }
}

impl LayerWriter for GpkgWriter {
    fn streams(&self) -> bool {
        true
    }

    fn write_layer(&mut self, plan: &LayerPlan, rows: Stream<Rows>) -> Result<()> {
        let mut writer = self.through_gdal(plan.name)?;
        if !plan.has_geometry {
            writer.write_layer(plan, rows)?;
            return writer.close();
        }
        // The layer takes any geometry until its rows are known.
        let fields = writer.define_layer(&LayerPlan { types: TypeSet::default(), ..*plan })?;
        writer.close()?;
        let label = &self.label;
        let database = self.open().writing(label)?;
        let mut table = TableFiller::new(&database, plan, self.run.memory / 8).writing(label)?;
        let srs_id = table.geometry.srs_id;
        let fields = Arc::new(fields);
        let (report, output) = (self.run.report.clone(), label.clone());
        let warn = move |limit| report.warn(format!("{output}: GPKG {limit}"));
        let encode = {
            let (fields, warn, output) = (fields.clone(), warn.clone(), label.clone());
            move |rows| EncodedRows::new(rows, &fields, srs_id, &warn).writing(&output)
        };
        for encoded in ordered::map(&self.run, rows, encode) {
            table.append(&encoded?).writing(label)?;
        }
        fields.losses().into_iter().for_each(warn);
        table.finish(plan.schema).writing(label)?;
        database.execute_batch("COMMIT").writing(label)?;
        database.close().map_err(|(_, error)| error).writing(label)
    }

    fn clear_issues_layer(&mut self, wanted: &str, _output_layer: &str) -> Result<String> {
        Ok(schema::free_name(wanted, self.layers.iter().map(String::as_str)))
    }

    fn close(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

/// Fills an empty feature table, with its triggers set aside.
struct TableFiller<'a> {
    database: &'a Connection,
    name: &'a str,
    geometry: GeometryEntry,
    /// The column for each of the result's.
    attributes: Vec<String>,
    /// Which of those is the key, if `--lco FID` has named one.
    key_at: Option<usize>,
    triggers: Vec<(String, String)>,
    index: Option<Packer<'a>>,
    rows_at_once: usize,
    count: i64,
    stats: GeometryStats,
}

impl<'a> TableFiller<'a> {
    fn new(database: &'a Connection, plan: &LayerPlan<'a>, index_bytes: usize) -> Fallible<Self> {
        let name = plan.name;
        let geometry = GeometryEntry::of(database, "main", name)?.ok_or("GDAL made no geometry column")?;
        let key = sql::key_column(database, "main", name)?;
        let mut attributes = sql::columns(database, "main", name)?;
        attributes.retain(|column| *column != geometry.column && Some(column) != key.as_ref());
        let key_at =
            key.as_ref().and_then(|key| schema::names(plan.schema).position(|name| name.eq_ignore_ascii_case(key)));
        if let Some((at, key)) = key_at.zip(key) {
            attributes.insert(at.min(attributes.len()), key);
        }
        let triggers = sql::dependents(database, "main", name)?;
        for (trigger, _) in &triggers {
            database.execute_batch(&format!("DROP TRIGGER {}", sql::quoted(trigger)))?;
        }
        let index_name = rtree::name_for(name, &geometry.column);
        let mut index = None;
        if sql::has_table(database, "main", &index_name)? {
            index = Some(Packer::new(database, index_name, index_bytes)?);
        }
        let max_values = database.limit(Limit::SQLITE_LIMIT_VARIABLE_NUMBER)? as usize;
        let rows_at_once = (max_values / (attributes.len() + 1)).clamp(1, ROWS_AT_ONCE);
        Ok(Self {
            database,
            name,
            geometry,
            attributes,
            key_at,
            triggers,
            index,
            rows_at_once,
            count: 0,
            stats: GeometryStats::default(),
        })
    }

    fn insertion(&self, rows: usize) -> String {
        let row = format!("(?{})", ",?".repeat(self.attributes.len()));
        let columns = sql::quoted_list([&self.geometry.column].into_iter().chain(&self.attributes));
        format!("INSERT INTO {} ({columns}) VALUES {}", sql::quoted(self.name), vec![row; rows].join(","))
    }

    fn append(&mut self, rows: &EncodedRows) -> Fallible<()> {
        let unfit_key = |at: usize| {
            let column = &self.attributes[at];
            format!("column {column} must hold another integer in each row to be the key; leave out {LCO} FID")
        };
        let own_ids = self.key_at.map(|at| rows.integers(at).ok_or_else(|| unfit_key(at))).transpose()?;
        let mut next = 0;
        for step in [self.rows_at_once, 1] {
            let mut statement = self.database.prepare_cached(&self.insertion(step))?;
            while next + step <= rows.bounds.len() {
                rows.bind(next..next + step, &mut statement)?;
                match (statement.raw_execute(), self.key_at) {
                    (Err(error), Some(at)) if error.sqlite_error_code() == Some(ErrorCode::ConstraintViolation) => {
                        return Err(explained(unfit_key(at), error));
                    }
                    (outcome, _) => outcome?,
                };
                next += step;
            }
        }
        for (row, bounds) in rows.bounds.iter().enumerate() {
            self.count += 1;
            if let Some(index) = &mut self.index
                && !bounds.is_empty()
            {
                index.add(own_ids.map_or(self.count, |ids| ids[row]), bounds)?;
            }
        }
        self.stats.add(&rows.stats);
        Ok(())
    }

    fn finish(mut self, columns: &Schema) -> Fallible<()> {
        let database = self.database;
        if let Some(index) = self.index.take() {
            index.finish()?;
        }
        for (_, statement) in &self.triggers {
            database.execute_batch(statement)?;
        }
        if !self.stats.extent.is_empty() {
            let [xmin, ymin, xmax, ymax] = self.stats.extent.sides();
            let update = "UPDATE gpkg_contents SET min_x = ?, min_y = ?, max_x = ?, max_y = ? WHERE table_name = ?";
            database.execute(update, (xmin, ymin, xmax, ymax, self.name))?;
        }
        if sql::has_table(database, "main", "gpkg_ogr_contents")? {
            database.execute(
                "UPDATE gpkg_ogr_contents SET feature_count = ? WHERE table_name = ?",
                (self.count, self.name),
            )?;
        }
        for (column, field) in self.attributes.iter().zip(columns.fields()) {
            if let Some(description) = ColumnDescription::of(field) {
                descriptions::write(database, self.name, column, &description)?;
            }
        }
        Ok(self.declare_types()?)
    }

    /// Now that all rows are known. A column's declared type is only a word in the schema, which changes no row.
    fn declare_types(&self) -> rusqlite::Result<()> {
        let types: Vec<GeometryType> = self.stats.types.iter().collect();
        let type_name = match types[..] {
            [only] => only.base.name().to_uppercase(),
            _ => ANY_GEOMETRY.into(),
        };
        // An ordinate is prohibited (0), mandatory (1) or optional (2).
        let need = |is_present: bool| i32::from(is_present) * if types.len() == 1 { 1 } else { 2 };
        let dims = self.stats.types.dims();
        let update = "UPDATE gpkg_geometry_columns SET geometry_type_name = ?, z = ?, m = ? WHERE table_name = ?";
        self.database.execute(update, (&type_name, need(dims.z), need(dims.m), self.name))?;
        let definition = sql::definition(self.database, "main", self.name)?.unwrap_or_default();
        let definition = sql::retyped(&definition, &self.geometry.column, ANY_GEOMETRY, &type_name);
        self.database.execute_batch("PRAGMA writable_schema = ON")?;
        self.database
            .execute("UPDATE sqlite_master SET sql = ? WHERE type = 'table' AND name = ?", (definition, self.name))?;
        self.database.execute_batch("PRAGMA writable_schema = OFF")
    }
}
