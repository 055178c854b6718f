//! What GDAL's CSV driver would misread without a word: a title above the header, and rows that it cuts short or runs together.

use std::io::{BufRead, BufReader};
use std::path::Path;

use crate::error::Fallible;
use crate::gdal::vsi::VsiFile;
use crate::io::names;
use crate::io::table::layout;

const SEPARATORS: [u8; 3] = *b",;\t";
const MAX_TITLE_LINES: usize = 30;

pub fn is_named_so(name: &str) -> bool {
    ["csv", "tsv"].contains(&names::extension(name).as_str()) && !name.starts_with("CSV:")
}

fn cells(line: &str) -> Vec<&str> {
    line.split(SEPARATORS.map(char::from))
        .map(|cell| cell.trim_matches(|letter: char| letter.is_whitespace() || "\"\u{feff}".contains(letter)))
        .collect()
}

/// The name by which GDAL reads the file from its header on, which is at that `offset` below other lines.
pub fn below_title(name: &str, offset: usize) -> Fallible<String> {
    // GDAL would skip as many bytes of these.
    let is_beside = |extension| VsiFile::open(&Path::new(name).with_extension(extension).to_string_lossy()).is_ok();
    if is_beside("csvt") || is_beside("prj") {
        return Err("it has lines above its header, and a .csvt or .prj file; remove those lines".into());
    }
    Ok(format!("/vsisubfile/{offset},{name}"))
}

/// Where the line that names the geometry starts, if this is a CSV file with one.
pub fn header_offset(name: &str, geometry_column: Option<&str>) -> Option<usize> {
    let file = is_named_so(name).then(|| VsiFile::open(name))?.ok()?;
    let mut file = BufReader::new(file);
    let mut line = String::new();
    let mut offset = 0;
    for _ in 0..MAX_TITLE_LINES {
        line.clear();
        let length = file.read_line(&mut line).ok()?;
        if layout::names_geometry(&cells(&line), geometry_column) {
            return Some(offset);
        }
        offset += length;
    }
    None
}

/// The number of rows that are not blank, once each is known to fit the header of `columns` cells.
/// `None` if no usual separator gives such a header.
pub fn count_rows(name: &str, columns: usize) -> Fallible<Option<u64>> {
    for separator in SEPARATORS {
        let mut reader =
            csv::ReaderBuilder::new().flexible(true).delimiter(separator).from_reader(VsiFile::open(name)?);
        if reader.byte_headers()?.len() != columns || columns < 2 {
            continue;
        }
        let mut row = csv::ByteRecord::new();
        let mut count = 0;
        while reader.read_byte_record(&mut row)? {
            let is_filled = |cell: &[u8]| !cell.trim_ascii().is_empty();
            count += u64::from(row.iter().any(is_filled));
            if row.as_slice().contains(&0) {
                return Err(
                    format!("row {count} holds a NUL character; remove it, or save the file as CSV UTF-8").into()
                );
            }
            // A quoted cell after a space is one to GDAL, and several here.
            if row.iter().skip(columns).any(is_filled) && !row.as_slice().contains(&b'"') {
                return Err(format!(
                    "row {count} has more cells than the header's {columns}; put quotes around any cell that holds the separator"
                ).into());
            }
        }
        return Ok(Some(count));
    }
    Ok(None)
}

/// What a CSV file shows of how its numbers are spelled.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    pub has_semicolons: bool,
    /// Whether some cell is a number in which that mark cannot separate thousands.
    pub has_decimal_commas: bool,
    pub has_decimal_points: bool,
}

impl Marks {
    pub fn learn_from(&mut self, cell: &str) {
        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        let is_decimal = |mark: char| {
            cell.trim().trim_start_matches('-').split_once(mark).is_some_and(|(whole, decimals)| {
                is_digits(whole)
                    && is_digits(decimals)
                    && (decimals.len() != 3 || whole.len() > 3 || whole.starts_with('0'))
            })
        };
        self.has_decimal_commas |= is_decimal(',');
        self.has_decimal_points |= is_decimal('.');
    }
}

/// None are set for a dataset that is no CSV file.
pub fn marks(dataset: &str) -> Marks {
    let name = names::resolve(dataset);
    let open = || VsiFile::open(&name).ok().filter(|_| is_named_so(&name));
    let lines = open().into_iter().flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok));
    let start: Vec<Vec<u8>> = lines.take(MAX_TITLE_LINES).collect();
    // Only the separator is on nearly every line, the header included.
    let lines_with = |separator: &u8| start.iter().filter(|line| line.contains(separator)).count();
    let separator = SEPARATORS.into_iter().max_by_key(lines_with).unwrap_or(b',');
    let Some(file) = open() else { return Marks::default() };
    let mut marks = Marks { has_semicolons: separator == b';', ..Marks::default() };
    let reader = csv::ReaderBuilder::new().flexible(true).delimiter(separator).from_reader(file);
    for row in reader.into_records().map_while(Result::ok) {
        row.iter().for_each(|cell| marks.learn_from(cell));
    }
    marks
}

/// Makes the `.csvt` file beside `path` say that those of the last columns are numbers for which `are_reals` holds.
pub fn declare_reals(path: &Path, are_reals: &[bool]) -> Fallible<()> {
    let types_file = path.with_extension("csvt");
    if !are_reals.contains(&true) || !types_file.exists() {
        return Ok(());
    }
    let declared = std::fs::read_to_string(&types_file)?;
    let mut types: Vec<&str> = declared.trim_end().split(',').collect();
    for (declared, _) in types.iter_mut().rev().zip(are_reals.iter().rev()).filter(|(_, is_real)| **is_real) {
        *declared = "Real";
    }
    Ok(std::fs::write(types_file, types.join(",") + "\n")?)
}
