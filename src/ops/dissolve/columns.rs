//! The columns of a group: its key, what all its features agree on, their number, and their sums and means.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, Float64Array, Int64Array, RecordBatch, UInt32Array};
use arrow_schema::{DataType, Field, Schema};
use arrow_select::take::take;

use crate::crs::Ground;
use crate::error::{Context, Error, Result, counted, listed};
use crate::flag::{MEAN, SUM};
use crate::geom::Kind;
use crate::io::table::keys;
use crate::io::table::numbers::NumberColumn;
use crate::io::table::schema;
use crate::layer::{Layer, Tile};
use crate::runtime::Run;

pub struct GroupColumns {
    pub keys: Vec<usize>,
    sums: Vec<NumberColumn>,
    means: Vec<NumberColumn>,
}

impl GroupColumns {
    pub fn new(label: &str, columns: &Schema, keys: &[String], sums: &[String], means: &[String]) -> Result<Self> {
        let key =
            |name: &String| schema::find(columns, name).map_err(|cause| Error::Usage(format!("{label}: {cause}")));
        let mut keys = keys.iter().map(key).collect::<Result<Vec<_>>>()?;
        keys.dedup();
        let [sums, means] =
            [(sums, SUM), (means, MEAN)].map(|(names, flag)| NumberColumn::find_all(label, columns, names, flag));
        Ok(Self { keys, sums: sums?, means: means? })
    }

    /// `group_of` has the group of each row, and `firsts` the first row of each group.
    pub fn of_groups(
        &self,
        layer: &Layer,
        group_of: &[u32],
        firsts: &[u32],
        ground: &Ground,
        run: &Run,
    ) -> Result<RecordBatch> {
        let mut columns = self.shared_columns(layer, group_of, firsts, run)?;
        let mut add = |name: &str, column: ArrayRef| {
            let name = schema::added_name(name, columns.iter().map(|(field, _)| field.name().as_str()), &run.report);
            columns.push((Field::new(name, column.data_type().clone(), true), column));
        };
        let mut counts = vec![0_i64; firsts.len()];
        group_of.iter().for_each(|&group| counts[group as usize] += 1);
        add("features", Arc::new(Int64Array::from(counts)));
        let grouping = Grouping { layer, group_of, count: firsts.len(), run };
        for column in &self.sums {
            add(&column.name, grouping.sums(column)?);
        }
        let sizes = if self.means.is_empty() { Vec::new() } else { grouping.sizes(ground)? };
        for column in &self.means {
            add(&column.name_as_mean(&self.sums), grouping.means(column, &sizes)?);
        }
        let (fields, columns): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        schema::batch(Schema::new(fields).into(), columns, firsts.len()).or_fail()
    }

    /// The keys, and then the other columns that are constant within every group.
    fn shared_columns(
        &self,
        layer: &Layer,
        group_of: &[u32],
        firsts: &[u32],
        run: &Run,
    ) -> Result<Vec<(Field, ArrayRef)>> {
        let fields = layer.attributes.schema.fields();
        let is_number = |place: &usize| self.sums.iter().chain(&self.means).any(|column| column.place == *place);
        let others = (0..fields.len()).filter(|place| !self.keys.contains(place) && !is_number(place));
        let (firsts, group_of) = (UInt32Array::from(firsts.to_vec()), UInt32Array::from(group_of.to_vec()));
        let (mut columns, mut varying) = (Vec::new(), Vec::new());
        for place in self.keys.iter().copied().chain(others) {
            let column = layer.attributes.column(place)?;
            let of_groups = take(&column, &firsts, None).or_fail()?;
            if self.keys.contains(&place) {
                keys::warn_of_near_duplicates(fields[place].name(), &of_groups, &run.report)?;
            }
            if self.keys.contains(&place) || *take(&of_groups, &group_of, None).or_fail()? == *column {
                columns.push((fields[place].as_ref().clone(), of_groups));
            } else {
                varying.push(fields[place].name());
            }
        }
        if !varying.is_empty() {
            run.report.note(format!("these columns differ within a group, and are left out: {}", listed(varying)));
        }
        Ok(columns)
    }
}

struct Grouping<'a> {
    layer: &'a Layer,
    group_of: &'a [u32],
    count: usize,
    run: &'a Run,
}

impl Grouping<'_> {
    /// Each row's group and value, where it has one.
    fn values(&self, column: &NumberColumn) -> Result<impl Iterator<Item = (usize, usize, f64)>> {
        let values = column.parse(&self.layer.attributes.column(column.place)?, |row| self.layer.fids.value(row))?;
        let is_known = move |row: usize, values: &Float64Array| values.is_valid(row) && !values.value(row).is_nan();
        let unknown = (0..values.len()).filter(|&row| !is_known(row, &values)).count() as u64;
        if unknown > 0 {
            self.run.report.warn(format!(
                "{} has no value in {}, which it leaves out",
                column.name,
                counted(unknown, "feature")
            ));
        }
        let known = values.clone();
        let rows = self.group_of.iter().enumerate().filter(move |&(row, _)| is_known(row, &known));
        Ok(rows.map(move |(row, &group)| (row, group as usize, values.value(row))))
    }

    /// Whole numbers stay whole. A group with no value has null.
    fn sums(&self, column: &NumberColumn) -> Result<ArrayRef> {
        let stored = self.layer.attributes.column(column.place)?;
        if !schema::is_whole(stored.data_type()) {
            let mut sums = vec![None::<f64>; self.count];
            self.values(column)?.for_each(|(_, group, value)| *sums[group].get_or_insert(0.0) += value);
            return Ok(Arc::new(Float64Array::from(sums)));
        }
        let too_large = || Error::Failed(format!("a sum of {} is beyond what 64 bits hold", column.name));
        let whole = schema::cast(&stored, &DataType::Int64).map_err(|_| too_large())?;
        let mut sums = vec![None::<i64>; self.count];
        for (row, group, _) in self.values(column)? {
            let more = whole.as_primitive::<Int64Type>().value(row);
            sums[group] = Some(sums[group].unwrap_or(0).checked_add(more).ok_or_else(too_large)?);
        }
        Ok(Arc::new(Int64Array::from(sums)))
    }

    /// The size of each row, by the highest kind of geometry in its group.
    fn sizes(&self, ground: &Ground) -> Result<Vec<f64>> {
        let rows: Vec<usize> = (0..self.layer.len()).collect();
        let measure = |tile: Tile| Ok(tile.shapes.iter().map(|shape| ground.top_size(shape)).collect::<Vec<_>>());
        let sizes = self.run.in_pool(|| self.layer.stock.tiles(&rows, None, &measure))?.concat();
        let mut kinds = vec![Kind::Point; self.count];
        for (&group, &(kind, _)) in self.group_of.iter().zip(&sizes) {
            kinds[group as usize] = kinds[group as usize].max(kind);
        }
        let counted =
            |(&group, (kind, size)): (&u32, (Kind, f64))| if kind == kinds[group as usize] { size } else { 0.0 };
        Ok(self.group_of.iter().zip(sizes).map(counted).collect())
    }

    fn means(&self, column: &NumberColumn, sizes: &[f64]) -> Result<ArrayRef> {
        let mut sums = vec![[0.0; 2]; self.count];
        for (row, group, value) in self.values(column)? {
            sums[group] = [sums[group][0] + value * sizes[row], sums[group][1] + sizes[row]];
        }
        Ok(Arc::new(sums.into_iter().map(|[sum, size]| (size > 0.0).then(|| sum / size)).collect::<Float64Array>()))
    }
}
