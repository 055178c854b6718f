//! `--curve`: a table that turns each cell's value into another, such as depth into damage.

use super::band::Band;
use crate::error::{Context, Fallible, Result};
use crate::io::ogr::csv_file::Marks;
use crate::io::table::numbers::number_in;

/// Its points, by rising input.
pub struct Curve(Vec<[f64; 2]>);

impl Curve {
    /// From a CSV file of two columns. Empty rows, and any of text above the first of numbers, are passed over.
    pub fn read(path: &std::path::Path) -> Result<Self> {
        let bytes = std::fs::read(path).reading(path.display())?;
        Self::parse(&String::from_utf8_lossy(&bytes)).reading(path.display())
    }

    fn parse(text: &str) -> Fallible<Self> {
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
        let number = |cell: &str| read(cell).ok().filter(|number| number.is_finite());
        let mut points = Vec::<[f64; 2]>::new();
        let lines =
            text.trim_start_matches('\u{feff}').split('\n').flat_map(|line| line.trim_end_matches('\r').split('\r'));
        for (line, row) in lines.zip(1..) {
            let mut reader =
                csv::ReaderBuilder::new().has_headers(false).delimiter(delimiter).from_reader(line.as_bytes());
            let record = reader.records().next().transpose()?.unwrap_or_default();
            let cells: Vec<&str> = record.iter().map(str::trim).filter(|cell| !cell.is_empty()).collect();
            for cell in &cells {
                if let Some(doubt) = read(cell).err().filter(|doubt| !doubt.is_empty()) {
                    return Err(format!("its row {row} has {cell}{doubt}; use no separator of thousands").into());
                }
            }
            match cells.iter().copied().map(number).collect::<Vec<_>>()[..] {
                [] => {}
                [Some(input), Some(_)] if points.last().is_some_and(|last| last[0] >= input) => {
                    return Err(
                        format!("its first column must rise from row to row, and row {row} has {}", cells[0]).into()
                    );
                }
                [Some(input), Some(output)] => points.push([input, output]),
                ref numbers if points.is_empty() && numbers.iter().all(Option::is_none) => {}
                _ => return Err(format!("its row {row} must be two numbers, and is {:?}", line.trim()).into()),
            }
        }
        if points.len() < 2 { Err("it needs at least two rows of two numbers".into()) } else { Ok(Self(points)) }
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
            let curve = Curve::parse(text).unwrap();
            assert_eq!([0.0, 0.75, 1.0, 9.0].map(|depth| curve.at(depth)), [0.0, 0.1, 0.2, 1.0], "{text}");
        }
        for (text, row) in [
            ("a,b\n1,0\n\n0,1\n", "row 4"),
            ("1,0\n2,n/a\n", "row 2"),
            ("x,0\n1,1\n2,2", "row 1"),
            ("0;0\n1;500\n2;1.000", "row 3 has 1.000, which may be thousands"),
        ] {
            assert!(Curve::parse(text).is_err_and(|cause| cause.to_string().contains(row)), "{text}");
        }
    }
}
