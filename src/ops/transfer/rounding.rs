//! `--round`: whole numbers that keep each source's total, and favour no target.

/// An amount this near a whole number is one.
const WHOLE: f64 = 1e-6;

/// Remembers what rounding has cost each target, so that many small sources do not all go one way.
pub struct Rounder {
    owed: Vec<f64>,
}

impl Rounder {
    pub fn new(targets: usize) -> Self {
        Self { owed: vec![0.0; targets] }
    }

    /// Rounds what one source gives to each target. Those that are owed most are rounded up.
    pub fn round(&mut self, areal_weights: &mut [(usize, f64)]) {
        let rounded_down = |amount: f64| (amount + WHOLE).floor();
        let (mut fractions, mut undecided) = (0.0, Vec::new());
        for (place, (target, amount)) in
            areal_weights.iter_mut().enumerate().filter(|(_, areal_weight)| areal_weight.1.is_finite())
        {
            let fraction = *amount - rounded_down(*amount);
            *amount = rounded_down(*amount);
            fractions += fraction;
            self.owed[*target] += fraction;
            undecided.extend((fraction > WHOLE).then_some((self.owed[*target], place)));
        }
        // A source whose own total is not whole goes up or down as its targets are owed.
        let owed: f64 = undecided.iter().map(|(owed, _)| owed).sum();
        let spare =
            owed.round().clamp(rounded_down(fractions), (fractions - WHOLE).ceil().max(rounded_down(fractions)));
        undecided.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, place) in undecided.into_iter().take(spare as usize) {
            areal_weights[place].1 += 1.0;
            self.owed[areal_weights[place].0] -= 1.0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn totals(source: [f64; 2], count: usize) -> [f64; 2] {
        let (mut rounder, mut totals) = (Rounder::new(2), [0.0; 2]);
        for _ in 0..count {
            let mut areal_weights = [(0, source[0]), (1, source[1])];
            rounder.round(&mut areal_weights);
            areal_weights.into_iter().for_each(|(target, amount)| totals[target] += amount);
        }
        totals
    }

    #[test]
    fn one_source_goes_by_its_largest_remainder() {
        assert_eq!(totals([3.7, 6.3], 1), [4.0, 6.0]);
        assert_eq!(totals([-3.7, -6.3], 1), [-4.0, -6.0]);
    }

    #[test]
    fn many_small_sources_add_up_to_the_true_shares() {
        assert_eq!(totals([0.51, 0.49], 100), [51.0, 49.0]);
        assert_eq!(totals([0.3, 0.1], 100), [30.0, 10.0]);
    }
}
