//! The report's map, as SVG paths that fit a budget.

use std::collections::BTreeMap;
use std::fmt::Write;

use foldhash::HashSet;
use ogrcut_kernel::{Kind, Shape, Xy, segment};
use serde::Serialize;

use super::sentences::counted;
use super::sentences::shortened;
use crate::error::Result;
use crate::issues::IssueTable;
use crate::output::gathered::Gathered;
use crate::output::preview::{Palette, Scene, View, issue_style};

/// The map's units in one pixel of the whole view.
const UNITS: f64 = 32.0;
/// The most bytes of the result's paths, and of the issues'.
const BUDGETS: [usize; 2] = [3_500_000, 1_000_000];
/// The grids that positions are put on, in the map's units, until the paths fit.
const STEPS: [f64; 4] = [1.0, 4.0, 16.0, 48.0];
const LAND: u32 = 0xcfe0ee;

/// The shapes of one kind and colour.
#[derive(Serialize)]
pub struct Path {
    class: &'static str,
    colour: String,
    data: String,
}

#[derive(Serialize)]
pub struct Map {
    view_box: String,
    /// Those of one unit; 0 off the Earth.
    metres: f64,
    rows: Vec<Path>,
    issues: Vec<Path>,
    /// Each line's text and colour.
    legend: Vec<(String, String)>,
    remarks: Vec<String>,
}

pub fn css_colour(colour: u32) -> String {
    format!("#{colour:06x}")
}

pub fn position(view: &View, at: Xy) -> Xy {
    view.pixel(at).map(|pixels| pixels * UNITS)
}

/// Adds a part's paths, on a grid of that `step`. False if nothing is left of it there.
pub fn add_part(shape: &Shape, part: usize, view: &View, step: f64, out: &mut String) -> bool {
    let (is_polygon, known) = (shape.kind(part) == Kind::Polygon, out.len());
    for path in shape.paths_of(part) {
        let mut steps: Vec<Xy> =
            shape.path(path).iter().map(|&at| position(view, at).map(|units| (units / step).round())).collect();
        steps.dedup();
        let steps = if steps.len() > 4 { segment::simplified(&steps, 0.5) } else { steps };
        if steps.len() < if is_polygon { 4 } else { 2 } {
            continue;
        }
        let mut last = [0.0; 2];
        for (number, &at) in steps[..steps.len() - usize::from(is_polygon)].iter().enumerate() {
            let [x, y] = segment::step(std::mem::replace(&mut last, at), at).map(|steps| (steps * step) as f32 + 0.0);
            _ = write!(out, "{}{x} {y}", ["M", "l", " "][number.min(2)]);
        }
        out.extend(is_polygon.then_some('z'));
    }
    out.len() > known
}

pub fn add_dot(at: Xy, out: &mut String) {
    _ = write!(out, "M{} {}h0", at[0] as f32, at[1] as f32);
}

/// The paths of some rows, and what should be said of them. If it `marks` them, each small one gets a dot too.
fn paths_of(
    rows: &Gathered,
    view: &View,
    budget: usize,
    marks: bool,
    colours: &dyn Fn(&arrow_array::RecordBatch) -> Result<Vec<u32>>,
) -> Result<(Vec<Path>, f64, u64)> {
    let mut drawn = (Vec::new(), 0.0, 0);
    for step in STEPS {
        let (mut paths, mut dots) = (BTreeMap::<(&str, u32), String>::new(), HashSet::default());
        let (mut chosen, mut bytes, mut left_out) = (Vec::new(), 0, 0);
        rows.each_shape(|shape, attributes, row| {
            if row == 0 && bytes <= budget {
                chosen = colours(attributes)?;
            }
            let Some(shape) = shape else { return Ok(()) };
            let mut own = Vec::new();
            if bytes <= budget {
                let mut shape = shape.clone();
                shape.orient(true);
                let [min, max] = [shape.bounds().min, shape.bounds().max].map(|corner| position(view, corner));
                for part in shape.parts() {
                    let mut text = String::new();
                    if add_part(&shape, part, view, step, &mut text) {
                        own.push((if shape.kind(part) == Kind::Polygon { "area" } else { "line" }, text));
                    }
                }
                let is_small = own.is_empty() || (marks && segment::distance(min, max) < 6.0 * UNITS);
                let places = shape.parts().filter(|&part| shape.kind(part) == Kind::Point || (is_small && part == 0));
                for part in places {
                    let (at, mut text) = (
                        position(view, shape.outline(part)[0]).map(|units| (units / step).round() * step),
                        String::new(),
                    );
                    if dots.insert((segment::bits(at), chosen[row])) {
                        add_dot(at, &mut text);
                        own.push((if marks || shape.kind(part) == Kind::Point { "point" } else { "speck" }, text));
                    }
                }
                bytes += own.iter().map(|(_, text)| text.len()).sum::<usize>();
            }
            if bytes > budget {
                left_out += 1;
            } else {
                own.into_iter()
                    .for_each(|(class, text)| paths.entry((class, chosen[row])).or_default().push_str(&text));
            }
            Ok(())
        })?;
        let paths = paths.into_iter().map(|((class, colour), data)| Path { class, colour: css_colour(colour), data });
        drawn = (paths.collect(), step, left_out);
        if left_out == 0 {
            break;
        }
    }
    Ok(drawn)
}

pub fn issue_colour(kind: &str) -> u32 {
    issue_style(kind).stroke.map_or(0, |(colour, _)| colour)
}

impl Map {
    pub fn of(scene: &Scene, view: &View) -> Result<Self> {
        let palette = scene.column.map(|column| Palette::of(scene.rows, column)).transpose()?;
        let of_rows = |rows: &arrow_array::RecordBatch| {
            palette.as_ref().map_or(Ok(vec![LAND; rows.num_rows()]), |palette| palette.colours(rows))
        };
        let of_issues =
            |rows: &arrow_array::RecordBatch| Ok(IssueTable::kinds(rows).iter().flatten().map(issue_colour).collect());
        let (rows, step, rows_left) = paths_of(scene.rows, view, BUDGETS[0], false, &of_rows)?;
        let (issues, _, issues_left) = paths_of(scene.issues, view, BUDGETS[1], true, &of_issues)?;

        let metres = view.metres_per_pixel.map_or(0.0, |metres| metres / UNITS);
        let mut remarks = Vec::from_iter(
            (metres * step >= 0.5).then(|| format!("Outlines are drawn to about {:.0} m.", (metres * step).max(1.0))),
        );
        for (count, noun) in [(rows_left, "row"), (issues_left, "issue")].into_iter().filter(|(count, _)| *count > 0) {
            remarks.push(format!("To keep this page small, the map leaves out the last {}.", counted(count, noun)));
        }
        let [[left, bottom], [right, top]] = [view.extent.min, view.extent.max].map(|corner| position(view, corner));
        let legend = palette
            .into_iter()
            .flat_map(|palette| palette.legend)
            .map(|(text, colour)| (shortened(&text, 60), css_colour(colour)));
        let view_box = format!("{left:.0} {top:.0} {:.0} {:.0}", (right - left).max(1.0), (bottom - top).max(1.0));
        Ok(Self { view_box, metres, rows, issues, legend: legend.collect(), remarks })
    }
}
