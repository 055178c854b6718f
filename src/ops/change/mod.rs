//! What became of each unit between two editions of a layer.

mod classes;
mod links;

use crate::crs::{Distance, Geodesy};
use crate::layer::{Attributes, ShapeStore, fingerprint};
use arrow_array::Array;
use ogrcut_kernel::clip::mask;
use ogrcut_kernel::hausdorff;
use ogrcut_kernel::tolerances::TIE;
use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, StringArray, UInt32Array};
use arrow_schema::{Field, Schema};

use crate::error::{Context, Result};
use crate::io::table::schema;
use crate::layer::{Codes, GeometryStore, Layer, Packing};
use crate::runtime::Run;
use classes::Row;
use links::Editions;

/// The codes or names of an edition, which are only compared.
type Texts = Vec<Option<u128>>;

/// The members of a collection may overlap, and that land counts once.
fn with_collections_united(layer: &Layer, run: &Run) -> Result<Layer> {
    let rows: Vec<usize> = (0..layer.len()).filter(|&row| layer.geometries.sizes[row].is_collection).collect();
    let united =
        run.map_all(rows, |row| Ok((row, mask::dissolve_where_touching(&layer.geometries.shapes.get(row)?)?)))?;
    layer.with_shapes(&ShapeStore::of(united), run)
}

pub struct Comparison<'a> {
    /// The old edition and the new, in one CRS.
    pub layers: [&'a Layer; 2],
    pub min_share: f64,
    pub same: f64,
    /// If it is given, it decides in place of `same` whether an outline has changed.
    pub tolerance: Option<Distance>,
    /// The places of the column of codes in each edition, and of that of names.
    pub codes: Option<[usize; 2]>,
    pub names: Option<[usize; 2]>,
}

impl Comparison<'_> {
    /// The rows of the result, and the number of units of each class.
    pub fn run(&self, run: &Run) -> Result<(Layer, BTreeMap<String, u64>)> {
        let [old, new] = self.layers.map(|layer| with_collections_united(layer, run));
        let layers = [&old?, &new?];
        let editions = Editions::new(layers, run)?;
        let [codes, names] = [self.codes, self.names].map(|places| places.map(|places| self.texts(places)).transpose());
        let (codes, names) = (codes?, names?);
        let mut links = editions.links(self.min_share, run)?;
        let differs = |texts: &Option<[Texts; 2]>, [old, new]: [usize; 2]| {
            texts.as_ref().is_some_and(|texts| texts[1][new].is_some() && texts[0][old] != texts[1][new])
        };
        let is_renamed = |units| differs(&codes, units) || differs(&names, units);
        links.pair_equals_first(self.same, is_renamed);
        if let Some(codes) = &codes {
            editions.add_relocated(&mut links, codes, run)?;
        }
        editions.add_redrawn(&mut links, run)?;
        let geodesy = Geodesy::of(layers[1].crs.as_ref());
        let are_same = run.map_all(&links.all, |link| {
            let Some(tolerance) = self.tolerance else { return Ok(link.shares()[2] >= self.same * (1.0 - TIE)) };
            let [old, new] = [0, 1].map(|side| layers[side].geometries.shapes.get(link.units[side]));
            Ok(hausdorff::is_within(&old?, &new?, geodesy.tolerance(tolerance)))
        })?;
        let (is_same, weights) = (|link: usize| are_same[link], links.weights());
        let (rows, counts) =
            classes::classify(&links.all, self.layers.map(Layer::len), is_same, self.tolerance.is_some(), is_renamed);
        let of_chunk = |rows: &[Row]| {
            let mut shapes = Packing::default();
            for row in rows {
                let shape = match (row.link, row.units) {
                    (Some(link), _) => links.shared.get(links.all[link].land)?,
                    (None, [Some(old), _]) => layers[0].geometries.shapes.get(old)?,
                    (None, [_, new]) => layers[1].geometries.shapes.get(new.unwrap_or_default())?,
                };
                let shape = shape.select(shape.parts());
                shapes.push(&shape, shape.bounds());
            }
            shapes.finish(run)
        };
        let mut geometries = GeometryStore::default();
        run.map_all(rows.chunks(256).collect::<Vec<_>>(), of_chunk)?
            .into_iter()
            .for_each(|packed| geometries.add(packed));
        let fids = rows.iter().map(|row| row.cluster as i64).collect();
        let named = self.layers.into_iter().rfind(|layer| layer.len() > 0).unwrap_or(self.layers[1]);
        let attributes = Attributes::built(rows.len(), run, |some| self.attributes(&rows[some], &links.all, &weights))?;
        Ok((named.derived(geometries, fids, attributes), counts))
    }

    fn texts(&self, places: [usize; 2]) -> Result<[Texts; 2]> {
        let mut texts = [Texts::new(), Texts::new()];
        for (side, own) in texts.iter_mut().enumerate() {
            for piece in self.layers[side].attributes.pieces_of(places[side]) {
                let (_, piece) = piece?;
                let codes = Codes::new(&piece)?;
                own.extend((0..piece.len()).map(|row| codes.get(row).map(fingerprint)));
            }
        }
        Ok(texts)
    }

    fn attributes(&self, rows: &[Row], links: &[links::Link], weights: &[f64]) -> Result<arrow_array::RecordBatch> {
        let units = [0, 1].map(|side| rows.iter().map(|row| Some(row.units[side]? as u32)).collect::<UInt32Array>());
        let mut columns: Vec<(Field, ArrayRef)> = Vec::new();
        let mut add =
            |name: &str, column: ArrayRef| columns.push((Field::new(name, column.data_type().clone(), true), column));
        add("change", Arc::new(StringArray::from_iter_values(rows.iter().map(|row| row.class))));
        add("cluster", Arc::new(Int64Array::from_iter_values(rows.iter().map(|row| row.cluster as i64))));
        for (side, name) in ["parent_old", "parent_new"].into_iter().enumerate() {
            add(name, arrow_select::take::take(&self.layers[side].fids, &units[side], None).or_fail()?);
        }
        for (at, name) in ["old_share", "new_share", "iou"].into_iter().enumerate() {
            add(name, Arc::new(rows.iter().map(|row| Some(links[row.link?].shares()[at])).collect::<Float64Array>()));
        }
        for places in [self.codes, self.names.filter(|_| self.names != self.codes)].into_iter().flatten() {
            for (side, suffix) in ["old", "new"].into_iter().enumerate() {
                let attributes = &self.layers[side].attributes;
                let field = attributes.schema.field(places[side]);
                let name = schema::free_name(
                    &format!("{}_{suffix}", field.name()),
                    columns.iter().map(|it| it.0.name().as_str()),
                );
                let values = attributes.take(&[places[side]], &units[side])?.remove(0);
                columns.push((field.clone().with_name(name).with_nullable(true), values));
            }
        }
        let weights: Float64Array = rows.iter().map(|row| Some(weights[row.link?])).collect();
        columns.push((Field::new("weight", weights.data_type().clone(), true), Arc::new(weights)));
        let (fields, columns): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        schema::batch(Schema::new(fields).into(), columns, rows.len()).or_fail()
    }
}
