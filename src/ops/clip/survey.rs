//! Finding the overlay features that each input feature meets.
//!
//! Small features in no spatial order would each fetch another corner of the overlay from main memory. So they are
//! taken many batches at a time, in the order of a space-filling curve.

use std::ops::Range;
use std::sync::Arc;

use super::clearings::Clearings;
use crate::error::{Context, Result, Stream};
use crate::geom::clip::subject::Subject;
use crate::geom::relate::Relation;
use crate::geom::{Rect, Shape};
use crate::layer::{Features, IndexedLayer};

pub const MAX_BATCHES: usize = 32;
/// Features of more bytes than this are work enough, one batch at a time.
const SMALL_FEATURE: usize = 400;

/// An overlay feature's number, and how a feature lies against it.
pub type Met = (usize, Relation);

pub struct Surveyed {
    pub features: Features,
    met: Arc<Vec<Met>>,
    spans: Vec<Range<u32>>,
}

impl Surveyed {
    /// What a feature meets, by ascending FID.
    #[inline]
    pub fn met(&self, row: usize) -> &[Met] {
        &self.met[self.spans[row].start as usize..self.spans[row].end as usize]
    }
}

/// Gathers batches of small features, up to about `max_rows` or `max_bytes`.
pub fn groups(
    mut batches: Stream<Features>,
    max_rows: usize,
    max_bytes: usize,
) -> impl Iterator<Item = Result<Vec<Features>>> + Send {
    let mut next_group = move || {
        let mut group = Vec::new();
        let mut bytes = 0;
        let mut rows = 0;
        while group.len() < MAX_BATCHES
            && rows <= max_rows
            && bytes <= max_bytes.min(rows * SMALL_FEATURE)
            && let Some(features) = batches.next().transpose()?
        {
            bytes += features.wkb.value_data().len();
            rows += features.fids.len();
            group.push(features);
        }
        Ok((!group.is_empty()).then_some(group))
    };
    std::iter::from_fn(move || next_group().transpose())
}

pub struct Surveyor<'a> {
    pub overlay: &'a IndexedLayer,
    pub clearings: Option<&'a Clearings>,
    /// Whether a feature that only touches an overlay feature does not meet it.
    pub settles: bool,
    /// The only overlay feature to try for each row.
    pub given: Option<&'a [usize]>,
    /// The name of each input.
    pub names: &'a [Arc<str>],
}

impl Surveyor<'_> {
    /// Settles the features that lie in a clearing. Returns the others in the order of the curve: each one's position on
    /// it, its batch and its row.
    fn unsettled(
        &self,
        group: &[Features],
        spans: &mut [Vec<Range<u32>>],
        met: &mut Vec<Met>,
    ) -> Result<Vec<(u32, u32, u32)>> {
        if let ([features], None) = (group, self.clearings) {
            return Ok(features.rows().map(|row| (0, 0, row as u32)).collect());
        }
        let mut shape = Shape::default();
        let mut order = Vec::new();
        let mut starts = Vec::new();
        let mut outlines = Vec::new();
        for ((features, spans), batch) in group.iter().zip(spans).zip(0..) {
            // With no parsing between them, the looks at the map wait for memory together.
            outlines.clear();
            for row in features.rows() {
                features.shape(row, &mut shape)?;
                outlines.push((row, shape.bounds(), shape.xy[0]));
            }
            for (row, bounds, start) in &outlines {
                match self.clearings.map(|clearings| clearings.holder(self.overlay, bounds)).transpose()?.flatten() {
                    Some(holder) => {
                        let first = met.len() as u32;
                        met.extend(holder.map(|number| (number, Relation::Inside)));
                        spans[*row] = first..met.len() as u32;
                    }
                    None => {
                        order.push((0, batch, *row as u32));
                        starts.push(*start);
                    }
                }
            }
        }
        let extent = Rect::around(&starts);
        for (place, start) in order.iter_mut().zip(starts) {
            place.0 = extent.curve_position(start);
        }
        order.sort_unstable_by_key(|place| place.0);
        Ok(order)
    }

    pub fn survey(&self, group: Vec<Features>) -> Result<Vec<Surveyed>> {
        let Self { overlay, settles, given, names, .. } = *self;
        let mut spans: Vec<_> = group.iter().map(|features| vec![0..0; features.fids.len()]).collect();
        let mut met = Vec::new();
        let order = self.unsettled(&group, &mut spans, &mut met)?;
        let mut shape = Shape::default();
        let mut near = Vec::new();
        for (_, batch, row) in order {
            let features = &group[batch as usize];
            let row = row as usize;
            let first = met.len() as u32;
            features.shape(row, &mut shape)?;
            let subject = Subject::new(&shape);
            match given {
                Some(given) => near = vec![given[features.first as usize + row]],
                None => overlay.near(&subject.bounds, &mut near),
            }
            for &number in &near {
                let index = overlay.get(number)?;
                let relation = if settles {
                    subject.settle(index).at_feature(&names[features.file], features.fids.value(row))?
                } else {
                    subject.relate(index)
                };
                if relation != Relation::Outside {
                    met.push((number, relation));
                }
            }
            spans[batch as usize][row] = first..met.len() as u32;
        }
        let met = Arc::new(met);
        Ok(group
            .into_iter()
            .zip(spans)
            .map(|(features, spans)| Surveyed { features, met: met.clone(), spans })
            .collect())
    }
}
