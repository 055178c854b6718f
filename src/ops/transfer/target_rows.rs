//! Finding the targets of each row, when the target layer is read again to be written.

use crate::layer::{Feature, IndexedLayer};

/// The numbers of the targets of each row: one, or one for each polygon if the layer is exploded.
pub struct TargetRows {
    /// The key of each target's row, and the target's number; ascending.
    sorted: Vec<(i64, usize)>,
    /// The key is the FID, since a database may give its rows in another order each time. Where FIDs repeat, as those of a view
    /// can, it is the row's place.
    is_by_place: bool,
}

impl TargetRows {
    /// `rows` has the place of each target's row.
    pub fn new(targets: &IndexedLayer, rows: &[usize]) -> Self {
        let mut sorted: Vec<_> = (0..targets.len()).map(|number| (targets.fid(number), number)).collect();
        sorted.sort_unstable();
        let is_by_place = sorted.array_windows().any(|[a, b]| a.0 == b.0 && rows[a.1] != rows[b.1]);
        if is_by_place {
            sorted = rows.iter().map(|&row| row as i64).zip(0..).collect();
        }
        Self { sorted, is_by_place }
    }

    /// The feature must be numbered. `cursor` is left where the next feature's targets nearly always start.
    pub fn numbers_of(&self, feature: &Feature, cursor: &mut usize) -> impl Iterator<Item = usize> + use<'_> {
        let key = if self.is_by_place { feature.place() as i64 } else { feature.fid };
        if self.sorted.get(*cursor).is_none_or(|target| target.0 != key) {
            *cursor = self.sorted.partition_point(|target| target.0 < key);
        }
        let own = self.sorted[*cursor..].iter().take_while(move |target| target.0 == key);
        *cursor += own.clone().count();
        own.map(|&(_, number)| number)
    }
}
