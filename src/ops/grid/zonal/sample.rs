//! What is known of some weighted cell values, and the statistics that follow from it.

use foldhash::HashMap;

use super::Statistic;

/// The most distinct values that are counted for one feature or group.
pub const MAX_DISTINCT: usize = 1_000_000;
/// Weights that differ by less than this share differ only by rounding.
const TIE: f64 = 1e-12;
/// The sizes of a feature's cells add up to its own to within this share.
const FULL: f64 = 1e-6;

/// Which of the values' counts a sample keeps.
#[derive(Clone, Copy)]
pub enum Counting {
    None,
    Distinct,
    /// Of the keys that start with `prefix`, the next 16 bits; `shift` bits follow those.
    Digits {
        prefix: u64,
        shift: u32,
    },
}

/// What a sample must keep.
#[derive(Clone)]
pub struct Needs {
    pub extremes: bool,
    pub coverage: bool,
    pub spread: bool,
    pub counting: Counting,
    pub above: Vec<f64>,
    /// Ascending, each with its place among the sizes.
    pub equal: Vec<(f64, usize)>,
    /// Whether the weight on those cells is added up too.
    pub weighs_sizes: bool,
}

impl Needs {
    pub fn only(counting: Counting) -> Self {
        let (above, equal) = Default::default();
        Self { extremes: false, coverage: false, spread: false, counting, above, equal, weighs_sizes: false }
    }

    /// Whether the sizes of any cells are added up.
    #[inline]
    pub fn has_sizes(&self) -> bool {
        self.coverage || !self.above.is_empty() || !self.equal.is_empty()
    }

    /// The places of the sizes of the cells that equal a value.
    #[inline]
    fn equal_to(&self, value: f64) -> impl Iterator<Item = usize> {
        let from = self.equal.partition_point(|class| class.0 < value);
        self.equal[from..].iter().take_while(move |class| class.0 == value).map(|class| class.1)
    }
}

#[derive(Clone)]
pub struct Sample {
    /// Whether any of the feature is within the raster's bounds.
    pub is_on_raster: bool,
    /// The true size of the feature, and of what lies on cells with values; if coverage is wanted.
    pub whole: f64,
    covered: f64,
    /// The cells, and their values, added up by fractions.
    count: f64,
    total: f64,
    /// The same by the weights that all other statistics go by.
    weight: f64,
    sum: f64,
    min: f64,
    max: f64,
    /// The weighted sum of squared differences from the mean.
    squares: f64,
    /// The weight of each key. It is dropped if there are too many.
    counts: Option<HashMap<u64, f64>>,
    /// For each of `above` and then of `equal`.
    sizes: Vec<f64>,
    /// The weight on the same cells, if that is wanted.
    weighed: Vec<f64>,
}

/// A number whose order is that of the values.
fn key_of(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    if value < 0.0 { !bits } else { bits | 1 << 63 }
}

pub fn value_of(key: u64) -> f64 {
    f64::from_bits(if key >> 63 == 1 { key & !(1 << 63) } else { !key })
}

/// Folds in several lanes, which lets the processor take several values at a time.
#[inline]
fn fold(values: &[f64], start: f64, step: impl Fn(f64, f64) -> f64) -> f64 {
    let (chunks, rest) = values.as_chunks::<8>();
    let mut folded = start;
    if !chunks.is_empty() {
        let lanes = chunks.iter().fold([start; 8], |lanes, chunk| std::array::from_fn(|at| step(lanes[at], chunk[at])));
        folded = lanes.into_iter().fold(start, &step);
    }
    rest.iter().copied().fold(folded, step)
}

/// Moves the numbers to the front, and gives those.
fn without_nans(values: &mut [f64]) -> &mut [f64] {
    let mut count = 0;
    for at in 0..values.len() {
        values[count] = values[at];
        count += usize::from(!values[at].is_nan());
    }
    &mut values[..count]
}

impl Sample {
    pub fn new(needs: &Needs) -> Self {
        Self {
            is_on_raster: false,
            whole: 0.0,
            covered: 0.0,
            count: 0.0,
            total: 0.0,
            weight: 0.0,
            sum: 0.0,
            min: f64::INFINITY,
            max: f64::NEG_INFINITY,
            squares: 0.0,
            counts: Some(HashMap::default()),
            sizes: vec![0.0; needs.above.len() + needs.equal.len()],
            weighed: vec![0.0; if needs.weighs_sizes { needs.above.len() + needs.equal.len() } else { 0 }],
        }
    }

    /// Adds to the sizes. `size_of` gives that of the feature on the cell of each of `values`.
    #[inline]
    pub fn add_sizes(&mut self, needs: &Needs, values: &[f64], size_of: impl Fn(usize) -> f64) {
        let cells = || values.iter().enumerate();
        if needs.coverage {
            self.covered += cells().filter(|(_, value)| !value.is_nan()).map(|(at, _)| size_of(at)).sum::<f64>();
        }
        for (size, &limit) in self.sizes.iter_mut().zip(&needs.above) {
            *size += cells().filter(|&(_, &value)| value > limit).map(|(at, _)| size_of(at)).sum::<f64>();
        }
        let mut first = 0;
        for alike in values.chunk_by(|a, b| a == b).take_while(|_| !needs.equal.is_empty()) {
            for place in needs.equal_to(alike[0]) {
                self.sizes[place] += (first..first + alike.len()).map(&size_of).sum::<f64>();
            }
            first += alike.len();
        }
    }

    /// Each size, followed by any weight on it. None for a feature that is wholly off the raster.
    pub fn sizes(&self) -> impl Iterator<Item = impl Iterator<Item = Option<f64>>> {
        let with_weight =
            |(at, size)| [size].into_iter().chain(self.weighed.get(at)).map(|&it| self.is_on_raster.then_some(it));
        self.sizes.iter().enumerate().map(with_weight)
    }

    pub fn distinct_values(&self) -> impl Iterator<Item = f64> {
        self.counts.iter().flatten().map(|(&key, _)| value_of(key))
    }

    /// Adds the values of cells that are all covered by one `fraction`, and have one `weight`. NaNs are first taken out.
    #[inline]
    pub fn add_all(&mut self, needs: &Needs, mut values: &mut [f64], fraction: f64, weight: f64) {
        // Most cells that come are on the boundary, and come alone.
        if let &mut [value] = values {
            if !value.is_nan() {
                self.add_fractions(1.0, value, fraction);
                self.add_known(needs, &[value], value, weight);
            }
            return;
        }
        let mut sum = fold(values, 0.0, |sum, value| sum + value);
        if sum.is_nan() {
            values = without_nans(values);
            sum = fold(values, 0.0, |sum, value| sum + value);
        }
        self.add_fractions(values.len() as f64, sum, fraction);
        self.add_known(needs, values, sum, weight);
    }

    /// [`Self::add_all`] for cells whose weights differ.
    #[inline]
    pub fn add_graded(&mut self, needs: &Needs, values: &[f64], fraction: f64, weight_of: impl Fn(usize) -> f64) {
        let cells = || {
            values.iter().enumerate().filter(|(_, value)| !value.is_nan()).map(|(at, &value)| (value, weight_of(at)))
        };
        let add = |sums: [f64; 4], (value, weight)| {
            [sums[0] + 1.0, sums[1] + value, sums[2] + weight, sums[3] + weight * value]
        };
        let [count, total, weight, sum] = cells().fold([0.0; 4], add);
        self.add_fractions(count, total, fraction);
        if needs.extremes || needs.spread || !matches!(needs.counting, Counting::None) {
            return cells().for_each(|(value, weight)| self.add_known(needs, &[value], value, weight));
        }
        self.weight += weight;
        self.sum += sum;
    }

    #[inline]
    fn add_fractions(&mut self, count: f64, total: f64, fraction: f64) {
        if fraction != 0.0 {
            self.count += fraction * count;
            self.total += fraction * total;
        }
    }

    /// Adds cells that each have their own weight, times a `factor`.
    #[inline]
    pub fn add_weighted(&mut self, needs: &Needs, values: &[f64], weights: &[f64], factor: f64) {
        let cells = values.iter().zip(weights).filter(|(value, weight)| !value.is_nan() && !weight.is_nan());
        for (&value, weight) in cells.map(|(value, weight)| (value, factor * weight)) {
            self.add_fractions(1.0, value, weight);
            self.add_known(needs, &[value], value, weight);
            if !self.weighed.is_empty() {
                let above = (0..needs.above.len()).filter(|&at| value > needs.above[at]);
                above.chain(needs.equal_to(value)).for_each(|at| self.weighed[at] += weight);
            }
        }
    }

    #[inline]
    fn add_known(&mut self, needs: &Needs, values: &[f64], sum: f64, weight: f64) {
        if values.is_empty() || weight == 0.0 {
            return;
        }
        if needs.extremes {
            self.min = fold(values, self.min, |least, value| if value < least { value } else { least });
            self.max = fold(values, self.max, |most, value| if value > most { value } else { most });
        }
        let count = values.len() as f64;
        if needs.spread {
            let squares: f64 = values.iter().map(|value| (value - sum / count).powi(2)).sum();
            self.pool_squares(weight * count, weight * sum, weight * squares);
        }
        self.weight += weight * count;
        self.sum += weight * sum;
        if !matches!(needs.counting, Counting::None) {
            self.count(needs.counting, values, weight);
        }
    }

    fn count(&mut self, counting: Counting, values: &[f64], weight: f64) {
        let Some(counts) = &mut self.counts else { return };
        for alike in values.chunk_by(|a, b| a == b) {
            let key = match (key_of(alike[0]), counting) {
                (key, Counting::Digits { prefix, shift }) if key >> shift >> 16 == prefix => key >> shift,
                (_, Counting::Digits { .. }) => continue,
                (key, _) => key,
            };
            *counts.entry(key).or_default() += weight * alike.len() as f64;
        }
        self.counts.take_if(|counts| counts.len() > MAX_DISTINCT);
    }

    /// Before the weight and sum are added (Chan, Golub and LeVeque).
    fn pool_squares(&mut self, weight: f64, sum: f64, squares: f64) {
        if self.weight != 0.0 && weight != 0.0 {
            let apart = sum / weight - self.sum / self.weight;
            self.squares += apart * apart * self.weight * weight / (self.weight + weight);
        }
        self.squares += squares;
    }

    pub fn merge(&mut self, other: Self) {
        self.pool_squares(other.weight, other.sum, other.squares);
        self.is_on_raster |= other.is_on_raster;
        self.whole += other.whole;
        self.covered += other.covered;
        self.count += other.count;
        self.total += other.total;
        self.weight += other.weight;
        self.sum += other.sum;
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
        self.sizes.iter_mut().zip(other.sizes).for_each(|(size, more)| *size += more);
        self.weighed.iter_mut().zip(other.weighed).for_each(|(weight, more)| *weight += more);
        self.counts = self.counts.take().zip(other.counts).map(|(mut counts, more)| {
            for (key, weight) in more {
                *counts.entry(key).or_default() += weight;
            }
            counts
        });
        self.counts.take_if(|counts| counts.len() > MAX_DISTINCT);
    }

    /// `None` if there were too many.
    pub fn distinct(&self) -> Option<usize> {
        self.counts.as_ref().map(HashMap::len)
    }

    fn sorted_counts(&self) -> Vec<(u64, f64)> {
        let mut counts: Vec<(u64, f64)> = self.counts.iter().flatten().map(|(&key, &weight)| (key, weight)).collect();
        counts.sort_unstable_by_key(|&(key, _)| key);
        counts
    }

    /// The least key at which the counts, on top of the weight `below` them all, reach a `share` of the whole; and the
    /// weight below that key.
    pub fn key_reaching(&self, share: f64, mut below: f64) -> Option<(u64, f64)> {
        let mut found = None;
        for (key, weight) in self.sorted_counts() {
            found = Some((key, below));
            below += weight;
            if share < 1.0 && below >= share * self.weight * (1.0 - TIE) {
                break;
            }
        }
        found
    }

    /// Those that need counts are right only if [`Self::distinct`] is known.
    pub fn statistic(&self, statistic: Statistic) -> Option<f64> {
        match statistic {
            Statistic::Count => Some(self.count),
            Statistic::Sum => self.is_on_raster.then_some(self.total),
            Statistic::Coverage if self.covered >= self.whole * (1.0 - FULL) => {
                Some(if self.covered > 0.0 { 1.0 } else { 0.0 })
            }
            Statistic::Coverage => Some(self.covered / self.whole),
            _ if self.weight == 0.0 => None,
            Statistic::Mean => Some(self.sum / self.weight),
            Statistic::Min => Some(self.min),
            Statistic::Max => Some(self.max),
            Statistic::Stdev => Some((self.squares / self.weight).sqrt()),
            Statistic::Median | Statistic::Percentile(_) => {
                Some(value_of(self.key_reaching(statistic.quantile()?, 0.0)?.0))
            }
            Statistic::Majority => {
                let heavier =
                    |best: (u64, f64), next: (u64, f64)| if next.1 > best.1 * (1.0 + TIE) { next } else { best };
                self.sorted_counts().into_iter().reduce(heavier).map(|(key, _)| value_of(key))
            }
            Statistic::Variety => self.distinct().map(|count| count as f64),
        }
    }
}
