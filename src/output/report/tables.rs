//! The report's tables: the issues, and for `change` the units.

use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_cast::display::array_value_to_string;
use ogrcut_kernel::{Shape, segment};
use serde::Serialize;

use super::map::{add_dot, add_part, css_colour, issue_colour, position};
use super::sentences::shortened;
use crate::error::Result;
use crate::issues::IssueKind;
use crate::output::gathered::Gathered;
use crate::output::preview::View;
use crate::summary::{Summary, spelled_area, with_commas};

/// A table has no more rows than this, nor bytes once it is escaped.
const MAX_ROWS: usize = 4000;
const MAX_BYTES: usize = 2_400_000;
/// The most bytes of the outline that shows a row's place.
const SHAPE_BYTES: usize = 500;

const CLASSES: [(&str, &str); 9] = [
    ("merge", "Several old units became one"),
    ("split", "One old unit became several"),
    ("complex", "Several old units were redrawn as several new ones"),
    ("created", "New units on land that had none"),
    ("removed", "Old units whose land has none now"),
    ("relocated", "Units that kept their code, and lie mostly elsewhere"),
    ("modified", "Units whose border moved"),
    ("renamed", "Units with the same border, and another name or code"),
    ("unchanged", "Units that stayed as they were"),
];

#[derive(Serialize)]
pub struct Section {
    title: &'static str,
    /// A line for each kind.
    kinds: Vec<KindLine>,
    headings: Vec<String>,
    rows: Vec<Row>,
    remark: Option<String>,
}

#[derive(Serialize)]
struct KindLine {
    name: String,
    colour: Option<String>,
    count: String,
    meaning: &'static str,
    area: String,
}

#[derive(Serialize)]
struct Row {
    /// Each one's text, and the number that it sorts by if it has one.
    cells: Vec<(String, Option<f64>)>,
    shape: String,
    /// The greater stay if there are too many.
    #[serde(skip)]
    rank: f64,
}

fn text_of(rows: &RecordBatch, column: &str, row: usize) -> Option<String> {
    let text = array_value_to_string(rows.column_by_name(column)?, row).ok()?;
    Some(shortened(&text, 200)).filter(|text| !text.is_empty())
}

fn number_of(rows: &RecordBatch, column: &str, row: usize) -> Option<f64> {
    rows.column_by_name(column)?.as_primitive_opt::<Float64Type>()?.slice(row, 1).iter().next()?
}

/// A coarse outline, at a scale of its own.
fn outline(shape: Option<&Shape>, view: &View) -> String {
    let Some(shape) = shape.filter(|shape| !shape.is_empty()) else { return String::new() };
    let [min, max] = [shape.bounds().min, shape.bounds().max].map(|corner| position(view, corner));
    let mut text = String::new();
    for detail in [256.0, 64.0, 16.0, 4.0] {
        let step = (segment::distance(min, max) / detail).max(1.0 / 64.0).log2().round().exp2();
        shape.parts().for_each(|part| _ = add_part(shape, part, view, step, &mut text));
        if text.len() <= SHAPE_BYTES {
            break;
        }
        text.clear();
    }
    if text.is_empty() {
        add_dot(position(view, shape.xy[0]), &mut text);
    }
    text
}

/// The highest rows by `rank_of` that fit, and a remark if those are not all.
fn highest(
    all: &Gathered,
    view: &View,
    mut rank_of: impl FnMut(&RecordBatch, usize) -> f64,
    cells_of: impl Fn(&RecordBatch, usize) -> Vec<(String, Option<f64>)>,
) -> Result<(Vec<Row>, Option<String>)> {
    let (mut rows, mut least) = (Vec::<Row>::new(), f64::NEG_INFINITY);
    let trim = |rows: &mut Vec<Row>| {
        rows.sort_by(|a, b| b.rank.total_cmp(&a.rank));
        rows.truncate(MAX_ROWS);
    };
    all.each_shape(|shape, attributes, row| {
        let rank = rank_of(attributes, row);
        rows.extend((rank > least).then(|| Row {
            cells: cells_of(attributes, row),
            shape: outline(shape, view),
            rank,
        }));
        if rows.len() == 2 * MAX_ROWS {
            trim(&mut rows);
            least = rows[MAX_ROWS - 1].rank;
        }
        Ok(())
    })?;
    trim(&mut rows);
    let mut bytes = 0;
    let escaped_length = |text: &str| text.len() + 5 * text.matches(['<', '>', '&', '"', '\'', '/']).count();
    rows.retain(|row| {
        bytes += 40
            + row.shape.len()
            + row.cells.iter().map(|(text, key)| 9 + escaped_length(text) + key.map_or(0, |_| 40)).sum::<usize>();
        bytes <= MAX_BYTES
    });
    let [shown, count] = [rows.len() as u64, all.stats.rows].map(with_commas);
    let remark = (shown != count).then(|| {
        format!("The table lists the {shown} most important of {count} rows. The files of the run hold them all.")
    });
    Ok((rows, remark))
}

/// The largest first.
pub fn of_issues(issues: &Gathered, view: &View) -> Result<Section> {
    let mut totals = BTreeMap::<String, (u64, f64)>::new();
    let rank_of = |rows: &RecordBatch, row: usize| {
        let (area, total) = (
            number_of(rows, "area_m2", row),
            totals.entry(text_of(rows, "kind", row).unwrap_or_default()).or_default(),
        );
        *total = (total.0 + 1, total.1 + area.unwrap_or(0.0));
        area.unwrap_or(0.0)
    };
    let cells_of = |rows: &RecordBatch, row: usize| {
        let text = |column| text_of(rows, column, row);
        let units = [
            ("label_a", "unit_a", "feature"),
            ("label_b", "unit_b", "feature"),
            ("overlay_label", "overlay_fid", "feature of the second layer, number"),
        ];
        let mut names = units.map(|(label, fid, noun)| text(label).or_else(|| Some(format!("{noun} {}", text(fid)?))));
        if names[0].is_some() {
            names[2] = text("overlay_label");
        }
        let area = number_of(rows, "area_m2", row);
        let growth = number_of(rows, "change_ratio", row).filter(|_| text("kind").as_deref() == Some("area-change"));
        let in_words = |ratio: f64| {
            let percent = with_commas((100.0 * ratio.abs()).round() as u64);
            format!("it {} by {percent}%", if ratio > 0.0 { "grew" } else { "shrank" })
        };
        vec![
            (text("kind").unwrap_or_default(), None),
            (names.into_iter().flatten().collect::<Vec<_>>().join("; "), None),
            (growth.map(in_words).or(text("reason")).unwrap_or_default(), None),
            (area.map(spelled_area).unwrap_or_default(), Some(area.unwrap_or(0.0))),
            (if text("fixed").as_deref() == Some("true") { "yes" } else { "no" }.into(), None),
        ]
    };
    let (rows, remark) = highest(issues, view, rank_of, cells_of)?;
    let kinds = totals.into_iter().map(|(name, (count, area))| KindLine {
        colour: Some(css_colour(issue_colour(&name))),
        count: with_commas(count),
        meaning: IssueKind::meaning(&name),
        area: if area > 0.0 { spelled_area(area) } else { String::new() },
        name,
    });
    let headings = ["Kind", "Concerns", "What happened", "Area", "Mended"].map(String::from).into();
    Ok(Section { title: "Issues", kinds: kinds.collect(), headings, rows, remark })
}

/// The greatest changes first.
pub fn of_units(links: &Gathered, summary: &Summary, view: &View) -> Result<Section> {
    let rank_of = |rows: &RecordBatch, row: usize| {
        let class = text_of(rows, "change", row);
        -(CLASSES.iter().position(|(name, _)| Some(*name) == class.as_deref()).unwrap_or(0) as f64)
    };
    let cells_of = |rows: &RecordBatch, row: usize| {
        let unit = |suffix: &str| {
            let (schema, fid) = (rows.schema(), format!("parent{suffix}"));
            let columns =
                schema.fields().iter().map(|field| field.name()).filter(|name| name.ends_with(suffix) && **name != fid);
            let names: Vec<String> = columns.filter_map(|name| text_of(rows, name, row)).collect();
            let unnamed = text_of(rows, &fid, row).map(|fid| format!("feature {fid}")).unwrap_or_default();
            (if names.is_empty() { unnamed } else { names.join(" ") }, None)
        };
        let share = |column| {
            let share = number_of(rows, column, row);
            (share.map(|share| format!("{:.1}%", 100.0 * share)).unwrap_or_default(), Some(share.unwrap_or(0.0)))
        };
        vec![
            (text_of(rows, "change", row).unwrap_or_default(), None),
            unit("_old"),
            unit("_new"),
            share("old_share"),
            share("new_share"),
        ]
    };
    let (rows, remark) = highest(links, view, rank_of, cells_of)?;
    let kinds = CLASSES.into_iter().filter_map(|(name, meaning)| {
        Some(KindLine {
            name: name.into(),
            colour: None,
            count: with_commas(*summary.changes.get(name)?),
            meaning,
            area: String::new(),
        })
    });
    let headings = ["Change", "Old unit", "New unit", "Share of the old", "Share of the new"].map(String::from).into();
    Ok(Section { title: "Units", kinds: kinds.collect(), headings, rows, remark })
}
