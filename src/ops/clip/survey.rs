//! Finding the overlay features that each input feature meets.
//!
//! Small features in no spatial order would each fetch another corner of the overlay from main memory. So they are
//! taken many batches at a time, in the order of a space-filling curve.

use std::ops::Range;
use std::sync::Arc;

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

/// The place of a point along a Z-order curve over `extent`.
fn curve_position(point: [f64; 2], extent: &Rect) -> u32 {
    let spread = |axis: usize| {
        let bits = u32::from(((point[axis] - extent.min[axis]) / extent.longest_side() * 65535.0) as u16);
        [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)]
            .iter()
            .fold(bits, |bits, (shift, mask)| (bits | bits << shift) & mask)
    };
    spread(0) | spread(1) << 1
}

pub struct Surveyor<'a> {
    pub overlay: &'a IndexedLayer,
    /// Whether a feature that only touches an overlay feature does not meet it.
    pub settles: bool,
    /// The only overlay feature to try for each row.
    pub given: Option<&'a [usize]>,
    /// The name of each input.
    pub names: &'a [Arc<str>],
}

impl Surveyor<'_> {
    pub fn survey(&self, group: Vec<Features>) -> Result<Vec<Surveyed>> {
        let Self { overlay, settles, given, names } = *self;
        let mut shape = Shape::default();
        let mut starts = Vec::new();
        let mut order: Vec<(u32, u32, u32)> = group
            .iter()
            .zip(0..)
            .flat_map(|(features, batch)| features.rows().map(move |row| (0, batch, row as u32)))
            .collect();
        if group.len() > 1 {
            for features in &group {
                features
                    .rows()
                    .try_for_each(|row| features.shape(row, &mut shape).map(|()| starts.push(shape.xy[0])))?;
            }
            let extent = Rect::around(&starts);
            for (place, start) in order.iter_mut().zip(starts) {
                place.0 = curve_position(start, &extent);
            }
            order.sort_unstable_by_key(|place| place.0);
        }
        let mut spans: Vec<_> = group.iter().map(|features| vec![0..0; features.fids.len()]).collect();
        let mut near = Vec::new();
        let mut met = Vec::new();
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
