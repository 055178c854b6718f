//! Writing GeoJSON, or a sequence of its features, on all threads.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use serde_json::json;

use super::members::{self, IdSource, Properties, write, write_geometry, write_list, write_position};
use crate::error::{Context, Error, Fallible, Result, Stream};
use crate::flag::{LCO, OUTPUT_GEOMETRY_COLUMN};
use crate::io::options::KeyValues;
use crate::io::table::rows::Rows;
use crate::io::table::schema;
use crate::io::writer::{LayerPlan, LayerWriter};
use crate::runtime::{Report, Run, ordered};
use ogrcut_kernel::{Kind, Rect, Shape, wkb};

/// The creation options of GDAL's drivers, which mean the same here.
#[derive(Clone)]
pub struct GeoJsonOptions {
    /// Write longitude and latitude with no `crs` member, and shells counter-clockwise.
    pub is_rfc_7946: bool,
    decimals: Option<usize>,
    significant_digits: Option<usize>,
    id_field: Option<String>,
    generates_ids: bool,
    ids_are_text: bool,
    has_boxes: bool,
    has_name: bool,
    description: Option<String>,
    /// By default, a sequence has record separators if it is named `.geojsons`.
    record_separators: Option<bool>,
}

impl GeoJsonOptions {
    pub fn parse<'a>(options: impl IntoIterator<Item = &'a String>, report: &Report) -> Result<Self> {
        let mut options = KeyValues::new(options);
        let mut digits = |key: &str| {
            let parse = |value: String| {
                value.parse::<u8>().map_err(|_| Error::usage(format!("{LCO} {key} takes a number of digits")))
            };
            Ok::<_, Error>(options.take(key).map(parse).transpose()?.map(usize::from))
        };
        let this = Self {
            decimals: digits("COORDINATE_PRECISION")?,
            significant_digits: digits("SIGNIFICANT_FIGURES")?,
            is_rfc_7946: options.take_flag("RFC7946", false),
            id_field: options.take("ID_FIELD"),
            generates_ids: options.take_flag("ID_GENERATE", false),
            ids_are_text: options.take("ID_TYPE").is_some_and(|kind| kind.eq_ignore_ascii_case("String")),
            has_boxes: options.take_flag("WRITE_BBOX", false),
            has_name: options.take_flag("WRITE_NAME", true),
            description: options.take("DESCRIPTION"),
            record_separators: options.take("RS").map(|value| value.eq_ignore_ascii_case("YES")),
        };
        options.warn_of_the_rest(LCO, "GeoJSON is not written through GDAL", report);
        Ok(this)
    }

    fn round(&self, shape: &mut Shape) {
        let heights = shape.zm.iter_mut().map(|zm| &mut zm[0]);
        for ordinate in shape.xy.as_flattened_mut().iter_mut().chain(heights) {
            let text = match (self.decimals, self.significant_digits) {
                (Some(decimals), _) => format!("{ordinate:.decimals$}"),
                (None, Some(digits)) => format!("{ordinate:.*e}", digits.saturating_sub(1)),
                (None, None) => return,
            };
            *ordinate = text.parse().unwrap_or(*ordinate);
        }
    }
}

pub struct GeoJsonOutput {
    pub path: PathBuf,
    pub label: String,
    pub is_sequence: bool,
    pub options: GeoJsonOptions,
    pub run: Run,
}

/// Spells the features of one layer.
struct Encoder {
    options: GeoJsonOptions,
    id: IdSource,
    has_geometry: bool,
    /// What stands before each feature, and after it.
    around: [&'static str; 2],
    label: String,
    report: Report,
}

impl Encoder {
    /// The text of `rows`, which start at that row of the layer; and their box.
    fn features(&self, rows: &Rows, first_row: usize) -> Fallible<(Vec<u8>, Rect)> {
        let properties = Properties::of(&rows.attributes, self.id, &self.label, &self.report)?;
        let (mut out, mut shape, mut extent) =
            (Vec::with_capacity(3 * rows.byte_count()), Shape::default(), Rect::EMPTY);
        for (row, bytes) in rows.geometry.wkb.iter().enumerate() {
            out.extend(self.around[0].as_bytes());
            out.extend(br#"{"type":"Feature","#);
            if self.options.generates_ids && self.id.column.is_none() {
                let quote = if self.id.is_text { "\"" } else { "" };
                write!(out, r#""id":{quote}{}{quote},"#, first_row + row)?;
            }
            properties.write(row, &mut out);
            match bytes.filter(|_| self.has_geometry) {
                None => out.extend(br#","geometry":null"#),
                Some(bytes) => {
                    wkb::read(bytes, &mut shape)?;
                    self.options.round(&mut shape);
                    if self.options.has_boxes && !shape.is_empty() {
                        extent = extent.union(&shape.bounds());
                        out.extend(br#","bbox":"#);
                        write(&shape.bounds().sides(), &mut out);
                    }
                    if self.options.is_rfc_7946 {
                        shape.orient(true);
                    }
                    write_shape(&shape, &mut out);
                }
            }
            out.push(b'}');
            out.extend(self.around[1].as_bytes());
        }
        Ok((out, extent))
    }
}

fn write_shape(shape: &Shape, out: &mut Vec<u8>) {
    let path =
        |path, out: &mut Vec<u8>| write_list(shape.vertices_of(path), out, |at, out| write_position(shape, at, out));
    let part = |part, out: &mut Vec<u8>| match (shape.kind(part), shape.paths_of(part)) {
        (Kind::Point, paths) => write_position(shape, shape.vertices_of(paths.start).start, out),
        (Kind::Line, paths) => path(paths.start, out),
        (Kind::Polygon, paths) => write_list(paths, out, path),
    };
    out.extend(br#","geometry":{"#);
    write_geometry(shape, |_| "coordinates", &part, out);
    out.push(b'}');
}

impl GeoJsonOutput {
    fn encoder(&self, plan: &LayerPlan) -> Fallible<Encoder> {
        let options =
            GeoJsonOptions { is_rfc_7946: self.options.is_rfc_7946 || self.is_sequence, ..self.options.clone() };
        let mut id = IdSource { is_text: options.ids_are_text, ..IdSource::of(plan.schema) };
        if let Some(name) = &options.id_field {
            (id.column, id.is_also_property) = (Some(schema::find(plan.schema, name)?), false);
        }
        let has_separators = options.record_separators.unwrap_or(self.label.to_lowercase().ends_with(".geojsons"));
        let around = match (self.is_sequence, has_separators) {
            (false, _) => [",\n", ""],
            (true, false) => ["", "\n"],
            (true, true) => ["\u{1e}", "\n"],
        };
        let (label, report) = (self.label.clone(), self.run.report.clone());
        Ok(Encoder { options, id, has_geometry: plan.has_geometry, around, label, report })
    }

    fn head(&self, plan: &LayerPlan) -> String {
        let options = &self.options;
        let name = if options.has_name { format!(r#""name":{},"#, json!(plan.name)) } else { String::new() };
        let description =
            options.description.as_ref().map_or(String::new(), |text| format!(r#""description":{},"#, json!(text)));
        let crs = members::crs_member(plan.crs.filter(|_| plan.has_geometry && !options.is_rfc_7946));
        format!(r#"{{"type":"FeatureCollection",{name}{description}{crs}"features":["#)
    }
}

impl LayerWriter for GeoJsonOutput {
    fn streams(&self) -> bool {
        true
    }

    fn write_layer(&mut self, plan: &LayerPlan, rows: Stream<Rows>) -> Result<()> {
        let Self { label, run, .. } = &*self;
        if plan.geometry_column.is_some() {
            run.report.no_effect(OUTPUT_GEOMETRY_COLUMN, "the output has no geometry column with a name");
        }
        let encoder = self.encoder(plan).writing(label)?;
        let mut file = File::create(&self.path).writing(label)?;
        if !self.is_sequence {
            file.write_all(self.head(plan).as_bytes()).writing(label)?;
        }
        let numbered = rows.scan(0, |next, rows| {
            Some(rows.map(|rows| (std::mem::replace(next, *next + rows.attributes.num_rows()), rows)))
        });
        let (mut needs_no_comma, mut extent) = (!self.is_sequence, Rect::EMPTY);
        for some in
            ordered::map(run, numbered, move |(first, rows)| encoder.features(&rows, first).writing(&encoder.label))
        {
            let (text, bounds) = some?;
            let comma = usize::from(!text.is_empty() && std::mem::take(&mut needs_no_comma));
            file.write_all(&text[comma..]).writing(label)?;
            extent = extent.union(&bounds);
        }
        let end = match self.is_sequence {
            true => String::new(),
            false if extent.is_empty() => "\n]}\n".into(),
            false => format!("\n],\"bbox\":{}}}\n", json!(extent.sides())),
        };
        file.write_all(end.as_bytes()).writing(label)
    }

    fn close(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
