//! The columns of a fitted layer: some of the input's, then some of the overlay's.

use std::fmt::Display;
use std::sync::Arc;

use arrow_schema::{Field, Schema, SchemaRef};

use crate::commands::carry::carried_columns;
use crate::commands::{FitOptions, Prefer};
use crate::error::{Context, Error, Result, listed};
use crate::flag::{MERGE, PREFER_INPUT};
use crate::io::input::Input;
use crate::io::table::schema;
use crate::layer::{Attributes, FeatureId, InputSet, Layer};
use crate::runtime::{Report, Run};
use ogrcut_kernel::Shape;

pub struct FitColumns {
    pub schema: SchemaRef,
    of_input: Vec<usize>,
    of_overlay: Vec<usize>,
}

/// The columns that `include` names, or all if it names none, less those that `exclude` names.
fn narrowed(columns: &Schema, include: &[String], exclude: &[String], label: &dyn Display) -> Result<Vec<usize>> {
    let find_all = |names: &[String]| {
        names.iter().map(|name| schema::find(columns, name).reading(label)).collect::<Result<Vec<_>>>()
    };
    let included = find_all(include)?;
    let excluded = find_all(exclude)?;
    Ok((0..columns.fields().len())
        .filter(|at| (included.is_empty() || included.contains(at)) && !excluded.contains(at))
        .collect())
}

impl FitColumns {
    pub fn new(
        inputs: &InputSet,
        overlay: &Input,
        options: &FitOptions,
        split_by: Option<&String>,
        report: &Report,
    ) -> Result<Self> {
        let label = &inputs.layers[0].name;
        let mut of_input = (0..inputs.schema.fields().len()).collect::<Vec<_>>();
        let mut of_overlay = carried_columns(&options.carry_columns, split_by, label, &inputs.schema, overlay, report)?;
        if let Some(merge) = &options.merge {
            of_input = narrowed(&inputs.schema, &merge.input_include, &merge.input_exclude, label)?;
            let merged = narrowed(&overlay.schema, &merge.overlay_include, &merge.overlay_exclude, overlay)?;
            let merged: Vec<_> =
                merged.into_iter().map(|column| (column, overlay.schema.field(column).clone())).collect();
            of_overlay.retain(|column| !merged.contains(column));
            of_overlay.extend(merged);
            let is_namesake =
                |ours: usize, theirs: &Field| inputs.schema.field(ours).name().eq_ignore_ascii_case(theirs.name());
            let theirs = of_overlay.iter().map(|(_, field)| field.clone());
            let shared: Vec<Field> =
                theirs.filter(|theirs| of_input.iter().any(|&ours| is_namesake(ours, theirs))).collect();
            match merge.prefer {
                Some(Prefer::Input) => of_overlay.retain(|(_, theirs)| !shared.contains(theirs)),
                Some(Prefer::Overlay) => {
                    of_input.retain(|&ours| !shared.iter().any(|theirs| is_namesake(ours, theirs)))
                }
                None if shared.is_empty() => {}
                None => {
                    let names = listed(shared.iter().map(Field::name));
                    return Err(Error::Usage(format!(
                        "{MERGE}: both layers have {names}; say whose to keep with {PREFER_INPUT} or overlay"
                    )));
                }
            }
        }
        let ours = of_input.iter().map(|&at| inputs.schema.field(at));
        let theirs = of_overlay.iter().map(|(_, field)| field);
        // A row with no partner has nulls for that partner's columns.
        let fields: Vec<Field> = ours.chain(theirs).map(|field| field.clone().with_nullable(true)).collect();
        let of_overlay = of_overlay.into_iter().map(|(column, _)| column).collect();
        Ok(Self { schema: Arc::new(Schema::new(fields)), of_input, of_overlay })
    }

    /// The rows of a `layer` and then the `fillers`, with the columns of the `overlay` features of those `numbers`.
    pub fn result(
        &self,
        layer: Layer,
        fillers: Vec<(Shape, FeatureId)>,
        overlay: &Attributes,
        numbers: &[Option<usize>],
        run: &Run,
    ) -> Result<Layer> {
        const PAGE_ROWS: usize = 4096;
        let mut attributes = Attributes::new(self.schema.clone());
        for (numbers, first) in numbers.chunks(PAGE_ROWS).zip((0..).step_by(PAGE_ROWS)) {
            let input_rows = (first..first + numbers.len()).map(|row| (row < layer.len()).then_some(row as u32));
            let overlay_rows = numbers.iter().map(|number| number.map(|number| number as u32));
            let ours = layer.attributes.take(&self.of_input, &input_rows.collect())?;
            let theirs = overlay.take(&self.of_overlay, &overlay_rows.collect())?;
            let page = schema::batch(self.schema.clone(), [ours, theirs].concat(), numbers.len()).or_fail()?;
            attributes.append(Attributes::kept(page, run)?);
        }
        let (shapes, ids): (Vec<_>, Vec<_>) = fillers.into_iter().unzip();
        Ok(Layer { attributes, ..layer }.followed_by(shapes, &ids))
    }
}
