//! Cells of a SQLite table that are not of their column's type. SQLite takes any value anywhere, and GDAL would read
//! `n/a` as 0, and cut 1.5 and large integers short.

use gdal_sys::OGRFieldSubType::{OFSTBoolean, OFSTFloat32, OFSTInt16};
use gdal_sys::OGRFieldType::{OFTDate, OFTDateTime, OFTInteger, OFTInteger64, OFTReal, OFTString};

use crate::error::Fallible;
use crate::flag::FIELDS;
use crate::gdal::feature::OgrFeature;
use crate::gdal::vector::{FieldDefinition, OgrLayer};
use crate::io::sqlite::quoted;

/// SQLite limits the depth of an expression.
const COLUMNS_AT_ONCE: usize = 100;

/// Which cells of a column are not as its type says.
struct Rule {
    index: i32,
    column: String,
    /// In SQL.
    is_odd: String,
    /// Whether an odd cell is fine if GDAL makes anything of it.
    may_parse: bool,
    wanted: &'static str,
}

#[allow(non_upper_case_globals, reason = "GDAL's names")]
fn rules(index: i32, field: &FieldDefinition, is_package: bool) -> Vec<Rule> {
    let cell = quoted(&field.name);
    let rule = |is_odd, wanted| Rule { index, column: field.name.clone(), is_odd, may_parse: false, wanted };
    let whole = format!("CAST({cell} AS INTEGER)");
    let beyond = |most: i64| format!("{cell} != {whole} OR {whole} NOT BETWEEN {} AND {most}", -most - 1);
    let real = format!("CAST({cell} AS REAL)");
    let unparsed = |wanted| Rule {
        may_parse: true,
        ..rule(
            format!("{cell} != '' AND (typeof({cell}) != 'text' OR {cell} NOT GLOB '????-*' OR date({cell}) ISNULL)"),
            wanted,
        )
    };
    match (field.kind, field.subtype) {
        (OFTInteger, OFSTBoolean) => vec![rule(beyond(i32::MAX.into()), "0 or 1")],
        (OFTInteger, OFSTInt16) => vec![rule(beyond(i16::MAX.into()), "an integer of 16 bits")],
        (OFTInteger, _) => vec![rule(beyond(i32::MAX.into()), "an integer of 32 bits")],
        (OFTInteger64, _) => vec![rule(format!("{cell} != {whole}"), "an integer")],
        (OFTReal, OFSTFloat32) => {
            vec![rule(
                format!("{cell} != {real} OR abs({real}) BETWEEN 3.4028236e38 AND 1.7e308"),
                "a number of 32 bits",
            )]
        }
        (OFTReal, _) => vec![rule(format!("{cell} != {real}"), "a number")],
        (OFTDate, _) => vec![unparsed("a date"), rule(format!("time({cell}) != '00:00:00'"), "a date alone")],
        (OFTDateTime, _) => vec![unparsed("a date and time")],
        // SpatiaLite's driver keeps compressed text as bytes.
        (OFTString, _) if is_package => vec![rule(format!("instr(CAST({cell} AS BLOB), x'00')"), "text with no NUL")],
        _ => Vec::new(),
    }
}

/// Fails if GDAL would misread a cell of those `fields`, in the rows that pass `filter` and the layer's box.
/// It changes the layer's own filter.
pub fn refuse<'a>(
    layer: &OgrLayer,
    fields: impl Iterator<Item = (i32, &'a FieldDefinition)>,
    filter: Option<&str>,
    is_package: bool,
) -> Fallible<()> {
    let select = |rules: &[Rule]| {
        let any = rules.iter().map(|rule| format!("({})", rule.is_odd)).collect::<Vec<_>>().join(" OR ");
        layer.set_filter(&format!("({any}) AND ({}\n)", filter.unwrap_or("1"))).and_then(|()| layer.seek(0))
    };
    let rules: Vec<Rule> = fields.flat_map(|(index, field)| rules(index, field, is_package)).collect();
    for some in rules.chunks(COLUMNS_AT_ONCE) {
        select(some)?;
        if layer.next_feature().is_none() {
            continue;
        }
        for rule @ Rule { index, column, may_parse, wanted, .. } in some {
            select(std::slice::from_ref(rule))?;
            let is_misread = |feature: &OgrFeature| !(*may_parse && feature.has(*index));
            if let Some(feature) = std::iter::from_fn(|| layer.next_feature()).find(is_misread) {
                return Err(format!(
                    "feature {}: column {column} must hold {wanted}, and holds something else; correct the cell, or leave the \
                     column out with {FIELDS}",
                    feature.fid()
                )
                .into());
            }
        }
    }
    Ok(())
}
