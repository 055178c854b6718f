//! What a format must offer to be written.

use arrow_schema::Schema;

use super::table::rows::Rows;
use crate::crs::Crs;
use crate::error::{Result, Stream};
use crate::flag::{OUTPUT_LAYER, OVERWRITE};
use ogrcut_kernel::{Kind, TypeSet};

/// What a new layer is to be.
pub struct LayerPlan<'a> {
    pub name: &'a str,
    pub schema: &'a Schema,
    pub crs: Option<&'a Crs>,
    /// The types of all rows. Empty if they are not known, which a writer that [`LayerWriter::streams`] allows.
    pub types: TypeSet,
    /// What the rows would be, which is all that tells the type of a layer with no geometry in any row.
    pub kind: Option<Kind>,
    /// False for a plain table.
    pub has_geometry: bool,
    pub geometry_column: Option<&'a str>,
    /// Layer creation options, as `KEY=VALUE`.
    pub options: &'a [String],
}

impl<'a> LayerPlan<'a> {
    /// With no wishes for its geometry column or options.
    pub fn new(name: &'a str, schema: &'a Schema, crs: Option<&'a Crs>) -> Self {
        let types = TypeSet::default();
        Self { name, schema, crs, types, kind: None, has_geometry: true, geometry_column: None, options: &[] }
    }
}

/// A dataset being written. Nothing counts until [`Self::close`].
pub trait LayerWriter {
    /// Whether rows can be written as they come, before their types are known.
    fn streams(&self) -> bool;

    /// Adds a layer with all its rows, in place of any of that name.
    fn write_layer(&mut self, plan: &LayerPlan, rows: Stream<Rows>) -> Result<()>;

    /// Removes the issues that an earlier run left for `output_layer`, and returns the name for this run's: `wanted`,
    /// unless another layer has it.
    fn clear_issues_layer(&mut self, wanted: &str, _output_layer: &str) -> Result<String> {
        Ok(wanted.into())
    }

    fn close(self: Box<Self>) -> Result<()>;
}

/// Why a layer cannot be written without leave.
pub fn layer_exists(name: &str) -> String {
    format!("its layer {name} exists; add {OVERWRITE} to replace that layer, or choose another {OUTPUT_LAYER}")
}

/// The column of an issues table that says which result each row is about.
pub const OWNER_COLUMN: &str = "output_layer";

/// Whether these are the columns of a table that an earlier run wrote its issues to.
pub fn has_issue_columns(columns: &[String]) -> bool {
    ["key", "kind", "unit_a", "unit_b"].iter().all(|name| columns.iter().any(|column| column == name))
}
