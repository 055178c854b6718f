//! The columns of a group: its key, what all its features agree on, their number, and their sums and means.

use super::membership::{Member, Membership};
use crate::layer::{Attributes, fingerprint};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, Float64Array, Int64Array, UInt32Array};
use arrow_schema::{DataType, Field, Schema};

use crate::crs::Geodesy;
use crate::error::{Context, Error, Result, counted, listed};
use crate::flag::{MEAN, SUM};
use crate::io::table::keys;
use crate::io::table::numbers::NumberColumn;
use crate::io::table::schema;
use crate::layer::{Layer, Tile};
use crate::runtime::Run;
use ogrcut_kernel::Kind;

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
        membership: &Membership,
        geodesy: &Geodesy,
        run: &Run,
    ) -> Result<Attributes> {
        let shared = self.shared_columns(layer, group_of, firsts, run)?;
        let mut fields: Vec<Field> = shared.iter().map(|&place| layer.attributes.schema.field(place).clone()).collect();
        let mut added = Vec::new();
        let mut add = |name: &str, column: ArrayRef| {
            let name = schema::added_name(name, fields.iter().map(|field| field.name().as_str()), &run.report);
            fields.push(Field::new(name, column.data_type().clone(), true));
            added.push(column);
        };
        let mut counts = vec![0_i64; membership.groups.len()];
        membership.members.iter().for_each(|member| counts[member.result_row as usize] += 1);
        add("features", Arc::new(Int64Array::from(counts)));
        let grouping = Grouping { layer, members: &membership.members, count: membership.groups.len(), run };
        for column in &self.sums {
            add(&column.name, grouping.sums(column)?);
        }
        let sizes = if self.means.is_empty() { Vec::new() } else { grouping.sizes(geodesy)? };
        for column in &self.means {
            add(&column.name_as_mean(&self.sums), grouping.means(column, &sizes)?);
        }
        let schema = Arc::new(Schema::new(fields));
        Attributes::built(grouping.count, run, |rows| {
            let leaders = membership.groups[rows.clone()].iter().map(|&group| firsts[group as usize]);
            let mut columns = layer.attributes.take(&shared, &UInt32Array::from_iter_values(leaders))?;
            columns.extend(added.iter().map(|column| column.slice(rows.start, rows.len())));
            schema::batch(schema.clone(), columns, rows.len()).or_fail()
        })
    }

    /// The places of the keys, and then of the other columns that are constant within every group.
    fn shared_columns(&self, layer: &Layer, group_of: &[u32], firsts: &[u32], run: &Run) -> Result<Vec<usize>> {
        let fields = layer.attributes.schema.fields();
        let is_number = |place: &usize| self.sums.iter().chain(&self.means).any(|column| column.place == *place);
        let others = (0..fields.len()).filter(|place| !self.keys.contains(place) && !is_number(place));
        for (&place, distinct) in self.keys.iter().zip(layer.attributes.take(&self.keys, &firsts.to_vec().into())?) {
            keys::warn_of_near_duplicates(fields[place].name(), &distinct, &run.report)?;
        }
        let (mut columns, mut varying) = (self.keys.clone(), Vec::new());
        for place in others {
            if is_constant_within(group_of, firsts.len(), &layer.attributes, place)? {
                columns.push(place);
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

/// Whether the column at that `place` has one value in each of that many `groups`. It is read a page at a time.
fn is_constant_within(group_of: &[u32], groups: usize, attributes: &Attributes, place: usize) -> Result<bool> {
    let converter = keys::converter([attributes.schema.field(place).data_type()].into_iter())?;
    let mut values = vec![None; groups];
    for piece in attributes.pieces_of(place) {
        let (first, piece) = piece?;
        let mut own = keys::of(&converter, &[piece])?
            .iter()
            .map(|key| fingerprint(key.data()))
            .collect::<Vec<_>>()
            .into_iter()
            .zip(&group_of[first..]);
        if !own.all(|(value, &group)| *values[group as usize].get_or_insert(value) == value) {
            return Ok(false);
        }
    }
    Ok(true)
}

struct Grouping<'a> {
    layer: &'a Layer,
    members: &'a [Member],
    count: usize,
    run: &'a Run,
}

impl Grouping<'_> {
    /// Each member that has a value, with its row, the row of the result and that value.
    fn values(&self, column: &NumberColumn) -> Result<impl Iterator<Item = (&Member, usize, usize, f64)>> {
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
        let members = self.members.iter().filter(move |member| is_known(member.row as usize, &known));
        Ok(members.map(move |member| {
            (member, member.row as usize, member.result_row as usize, values.value(member.row as usize))
        }))
    }

    /// Whole numbers stay whole. A group with no value has null.
    fn sums(&self, column: &NumberColumn) -> Result<ArrayRef> {
        let stored = self.layer.attributes.column(column.place)?;
        if !schema::is_whole(stored.data_type()) {
            let mut sums = vec![None::<f64>; self.count];
            self.values(column)?
                .for_each(|(member, _, group, value)| *sums[group].get_or_insert(0.0) += value * member.share());
            return Ok(Arc::new(Float64Array::from(sums)));
        }
        let too_large = || Error::Failed(format!("a sum of {} is beyond what 64 bits hold", column.name));
        let whole = schema::cast(&stored, &DataType::Int64).map_err(|_| too_large())?;
        let mut sums = vec![None::<i64>; self.count];
        for (member, row, group, _) in self.values(column)? {
            let more = member.share_of_whole(whole.as_primitive::<Int64Type>().value(row));
            sums[group] = Some(sums[group].unwrap_or(0).checked_add(more).ok_or_else(too_large)?);
        }
        Ok(Arc::new(Int64Array::from(sums)))
    }

    /// The size of each row, with its kind.
    fn sizes(&self, geodesy: &Geodesy) -> Result<Vec<(Kind, f64)>> {
        let rows: Vec<usize> = (0..self.layer.len()).collect();
        let measure = |tile: Tile| Ok(tile.shapes.iter().map(|shape| geodesy.top_size(shape)).collect::<Vec<_>>());
        Ok(self.run.in_pool(|| self.layer.geometries.tiles(&rows, None, &measure))?.concat())
    }

    /// Only the highest kind of geometry in a group counts.
    fn means(&self, column: &NumberColumn, sizes: &[(Kind, f64)]) -> Result<ArrayRef> {
        let mut kinds = vec![Kind::Point; self.count];
        for member in self.members {
            let kind = &mut kinds[member.result_row as usize];
            *kind = sizes[member.row as usize].0.max(*kind);
        }
        let mut sums = vec![[0.0; 2]; self.count];
        for (member, row, group, value) in
            self.values(column)?.filter(|&(_, row, group, _)| sizes[row].0 == kinds[group])
        {
            let size = sizes[row].1 * member.share();
            sums[group] = [sums[group][0] + value * size, sums[group][1] + size];
        }
        Ok(Arc::new(sums.into_iter().map(|[sum, size]| (size > 0.0).then(|| sum / size)).collect::<Float64Array>()))
    }
}
