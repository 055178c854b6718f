//! `--curve`: a table that turns each cell's value into another, such as depth into damage.

use super::band::Band;
use crate::error::{Context, Fallible, Result};
use crate::error::{Error, listed};
use crate::flag::CURVE_COLUMNS;
use crate::io::ogr::csv_file::Marks;
use crate::io::table::numbers::number_in;
use crate::runtime::Report;

const TOO_SHORT: &str = "it needs at least two rows of two numbers";

/// Its points, by rising input.
pub struct Curve(Vec<[f64; 2]>);

impl Curve {
    /// From two `columns` of a CSV file, each given by its name or its number from 1; or by default its first two that hold
    /// numbers. Empty rows, and any of text above the first of numbers, are passed over.
    pub fn read(path: &std::path::Path, columns: &[String], report: &Report) -> Result<Self> {
        if ![0, 2].contains(&columns.len()) {
            return Err(Error::usage(format!("{CURVE_COLUMNS} takes two columns, as in depth,damage")));
        }
        let bytes = std::fs::read(path).reading(path.display())?;
        let (curve, chosen) = Self::parse(&String::from_utf8_lossy(&bytes), columns).reading(path.display())?;
        if let Some([input, output]) = chosen.filter(|_| columns.is_empty()) {
            report.note(format!(
                "{}: the curve maps column {input} to column {output}; {CURVE_COLUMNS} chooses others",
                path.display()
            ));
        }
        Ok(curve)
    }

    /// Also gives the names of the two columns, if there are others.
    fn parse(text: &str, columns: &[String]) -> Fallible<(Self, Option<[String; 2]>)> {
        if text.contains('\0') {
            return Err("it is not CSV text; save it as CSV in UTF-8".into());
        }
        let last = text.lines().rfind(|line| line.contains(|letter: char| letter.is_ascii_digit())).unwrap_or_default();
        let delimiter = [b';', b'\t'].into_iter().find(|&mark| last.contains(char::from(mark))).unwrap_or(b',');
        let mut marks = Marks { has_semicolons: delimiter == b';', ..Marks::default() };
        text.split([char::from(delimiter), '\n', '\r', '"', '%']).for_each(|cell| marks.learn_from(cell));
        let read = |cell: &str| {
            let (cell, whole) = cell.strip_suffix('%').map_or((cell, 1.0), |number| (number.trim_end(), 100.0));
            number_in(cell, marks).map(|number| number / whole)
        };
        let is_number = |cell: &String| read(cell).map_or_else(|doubt| !doubt.is_empty(), f64::is_finite);
        let lines =
            text.trim_start_matches('\u{feff}').split('\n').flat_map(|line| line.trim_end_matches('\r').split('\r'));
        let mut rows = Vec::<(usize, Vec<String>)>::new();
        for (line, row) in lines.zip(1..) {
            let mut reader =
                csv::ReaderBuilder::new().has_headers(false).delimiter(delimiter).from_reader(line.as_bytes());
            let cells: Vec<String> =
                reader.records().next().transpose()?.iter().flatten().map(|cell| cell.trim().into()).collect();
            rows.extend(cells.iter().any(|cell| !cell.is_empty()).then_some((row, cells)));
        }
        let place_in =
            |cells: &[String], name: &String| cells.iter().position(|cell| cell.eq_ignore_ascii_case(name.trim()));
        let is_named = |(_, cells): &(usize, Vec<String>)| {
            !columns.iter().all(is_number) && columns.iter().all(|name| place_in(cells, name).is_some())
        };
        let first = rows
            .iter()
            .position(is_named)
            .map(|header| header + 1)
            .or_else(|| rows.iter().position(|(_, cells)| cells.iter().any(is_number)));
        let (above, rows) = rows.split_at(first.unwrap_or(rows.len()));
        let header = above.last().map_or(&[][..], |(_, cells)| cells);
        let width = rows.iter().map(|(_, cells)| cells.len()).max().unwrap_or(0);
        let having = |test: &dyn Fn(&String) -> bool| -> Vec<usize> {
            (0..width).filter(|&at| rows.iter().any(|(_, cells)| cells.get(at).is_some_and(test))).collect()
        };
        let find = |name: &String| {
            let by_number = || {
                name.trim().parse::<usize>().ok().filter(|number| (1..=width).contains(number)).map(|number| number - 1)
            };
            place_in(header, name)
                .or_else(by_number)
                .ok_or_else(|| format!("it has no column {name:?}; its columns are {}", listed(header)))
        };
        let places =
            if columns.is_empty() { having(&is_number) } else { columns.iter().map(find).collect::<Result<_, _>>()? };
        let [x, y, ..] = places[..] else { return Err(TOO_SHORT.into()) };
        let name = |at: usize| header.get(at).filter(|name| !name.is_empty()).cloned().unwrap_or((at + 1).to_string());

        let mut points = Vec::<[f64; 2]>::new();
        for (row, cells) in rows {
            let cells = [x, y].map(|at| cells.get(at).map_or("", String::as_str));
            let number = |cell: &str| match read(cell) {
                Ok(number) if number.is_finite() => Ok(number),
                Err(doubt) if !doubt.is_empty() => {
                    Err(format!("its row {row} has {cell}{doubt}; use no separator of thousands"))
                }
                _ => Err(format!(
                    "its row {row} must have numbers in columns {} and {}, and has {cells:?}",
                    name(x),
                    name(y)
                )),
            };
            let point = [number(cells[0])?, number(cells[1])?];
            if points.last().is_some_and(|last| last[0] >= point[0]) {
                return Err(format!(
                    "its column {} must rise from row to row, and row {row} has {}",
                    name(x),
                    cells[0]
                )
                .into());
            }
            points.push(point);
        }
        let chosen = (having(&|cell| !cell.is_empty()).len() > 2).then(|| [name(x), name(y)]);
        if points.len() < 2 { Err(TOO_SHORT.into()) } else { Ok((Self(points), chosen)) }
    }

    /// With its inputs as cells of that `band` hold them, so that a cell of 0.3 is on the point of 0.3.
    pub fn for_band(&self, band: &Band) -> Self {
        Self(self.0.iter().map(|&[input, output]| [band.as_read(input), output]).collect())
    }

    /// What a cell of that `band` gives that was meant to give `output`.
    pub fn as_given(&self, output: f64, band: &Band) -> f64 {
        let input = |&[[x, y], [to_x, to_y]]: &[[f64; 2]; 2]| {
            let share = (output - y) / (to_y - y);
            (0.0 < share && share < 1.0).then_some(x + share * (to_x - x))
        };
        let is_a_point = self.0.iter().any(|point| point[1] == output);
        self.0.array_windows().find_map(input).filter(|_| !is_a_point).map_or(output, |x| self.at(band.as_read(x)))
    }

    /// By linear interpolation, and level beyond its ends. NaN stays.
    #[inline]
    pub fn at(&self, input: f64) -> f64 {
        let next = self.0.partition_point(|point| point[0] <= input);
        match (self.0[next.saturating_sub(1)], self.0.get(next)) {
            _ if input.is_nan() => input,
            ([x, y], Some([to_x, to_y])) if next > 0 => y + (to_y - y) * (input - x) / (to_x - x),
            ([_, y], _) => y,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_curve_reads_alike_however_it_is_saved() {
        for text in [
            "depth,damage\n0.5,0\n1,0.2\n3,1\n",
            "\u{feff}Roads, 2020;\r\n;\r\nTiefe;Schaden\r\n0,5;0\r\n1;20 %\r\n\r\n3;100%\r\n;\r\n",
            "0.5\t0\r1\t0.2\r3\t1",
            "\"0,5\",0,\n1,\"0,2\",\n3,1,\n",
        ] {
            let (curve, _) = Curve::parse(text, &[]).unwrap();
            assert_eq!([0.0, 0.75, 1.0, 9.0].map(|depth| curve.at(depth)), [0.0, 0.1, 0.2, 1.0], "{text}");
        }
        for (text, row) in [
            ("a,b\n1,0\n\n0,1\n", "row 4"),
            ("1,0\n2,n/a\n", "row 2"),
            ("x,0\n1,1\n2,2", "row 1"),
            ("0;0\n1;500\n2;1.000", "row 3 has 1.000, which may be thousands"),
        ] {
            assert!(Curve::parse(text, &[]).is_err_and(|cause| cause.to_string().contains(row)), "{text}");
        }
    }
}
