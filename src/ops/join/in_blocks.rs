//! A block nested loop join, for another layer whose index would not fit in memory.
//!
//! That layer is indexed a block of rows at a time, and the input is read once for each. The partners that are found wait in the
//! spill store, and are merged when the input is read for the last time.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::SchemaRef;

use super::finder::{Finder, Partner};
use crate::error::Result;
use crate::issues::Issue;
use crate::layer::{Attributes, Feature, FeatureStream, Features};
use crate::runtime::{Run, StoredBytes};

/// A feature's place in the input, its partner's number, and the bits of their distance.
type Pair = [u64; 3];

/// It gives what one `F` over the whole layer would. Features must come [`FeatureStream::numbered`].
pub struct InBlocks<F> {
    attributes: Attributes,
    fids: Vec<i64>,
    /// For each block, the pairs of each run of places in the input.
    pairs: Vec<Vec<(Range<usize>, StoredBytes)>>,
    issues: Vec<Issue>,
    /// The most partners of a feature.
    most: usize,
    finder: PhantomData<fn() -> F>,
}

fn places_of(features: &Features) -> Range<usize> {
    features.first + features.rows.start..features.first + features.rows.end
}

impl<F: Finder> InBlocks<F> {
    pub fn new(columns: SchemaRef, most: usize) -> Self {
        let attributes = Attributes::new(columns);
        Self { attributes, fids: Vec::new(), pairs: Vec::new(), issues: Vec::new(), most, finder: PhantomData }
    }

    /// Finds the partners of the `input` in the next block.
    pub fn add(&mut self, block: F, input: FeatureStream, run: &Run) -> Result<()> {
        let (block, first, store) = (Arc::new(block), self.fids.len() as u64, run.spill_store.clone());
        let finder = block.clone();
        let pairs = input.scan("search", run, move |features, emit| {
            let (mut scratch, mut found, mut pairs) = (finder.scratch(&features)?, Vec::new(), Vec::<Pair>::new());
            // The input's own faults are reported when it is read for the last time.
            features.each(|feature, tally| {
                finder.find(feature, &mut scratch, &mut found, &mut tally.issues)?;
                let pair = |it: Partner| [feature.place() as u64, first + u64::from(it.number), it.distance.to_bits()];
                pairs.extend(found.drain(..).map(pair));
                Ok(())
            })?;
            emit((places_of(&features), store.spill(bytemuck::cast_slice(&pairs))?))
        });
        self.pairs.push(pairs.collect::<Result<_>>()?);
        self.attributes.append(block.attributes().clone());
        self.fids.extend((0..block.count()).map(|number| block.fid(number)));
        self.issues.extend(block.last_issues(&mut std::iter::empty()));
        Ok(())
    }
}

impl<F: Finder> Finder for InBlocks<F> {
    const MEASURES: bool = F::MEASURES;
    /// The pairs of a batch, by place.
    type Scratch = Vec<Pair>;

    fn attributes(&self) -> &Attributes {
        &self.attributes
    }

    fn count(&self) -> usize {
        self.fids.len()
    }

    fn fid(&self, number: usize) -> i64 {
        self.fids[number]
    }

    fn scratch(&self, features: &Features) -> Result<Vec<Pair>> {
        let (wanted, mut pairs) = (places_of(features), Vec::<Pair>::new());
        for runs in &self.pairs {
            let from = runs.partition_point(|(places, _)| places.end <= wanted.start);
            for (_, bytes) in runs[from..].iter().take_while(|(places, _)| places.start < wanted.end) {
                pairs.extend(bytes.all()?.chunks_exact(size_of::<Pair>()).map(bytemuck::pod_read_unaligned::<Pair>));
            }
        }
        pairs.sort_by_key(|[place, ..]| *place);
        Ok(pairs)
    }

    fn find(
        &self,
        feature: &Feature,
        pairs: &mut Vec<Pair>,
        found: &mut Vec<Partner>,
        _: &mut Vec<Issue>,
    ) -> Result<()> {
        let own = feature.place() as u64;
        let pairs = pairs[pairs.partition_point(|[place, ..]| *place < own)..].iter().take_while(|pair| pair[0] == own);
        found.extend(pairs.map(|&[_, number, distance]| Partner::at(number as usize, f64::from_bits(distance))));
        let fid = |partner: &Partner| self.fids[partner.number as usize];
        found.sort_by(|a, b| a.distance.total_cmp(&b.distance).then_with(|| fid(a).cmp(&fid(b))));
        found.truncate(self.most);
        Ok(())
    }

    fn last_issues(&self, _: &mut dyn Iterator<Item = usize>) -> Vec<Issue> {
        self.issues.clone()
    }
}
