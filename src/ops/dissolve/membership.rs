//! Which rows of the result each feature counts towards.

/// A feature, or the share of one, in a row of the result.
#[derive(Clone, Copy)]
pub struct Member {
    pub row: u32,
    pub result_row: u32,
    /// From and to, as shares of the feature. Those of one feature follow each other from 0 to 1.
    span: [f64; 2],
}

impl Member {
    pub fn whole(row: usize, result_row: usize) -> Self {
        Self { row: row as u32, result_row: result_row as u32, span: [0.0, 1.0] }
    }

    pub fn share(&self) -> f64 {
        self.span[1] - self.span[0]
    }

    /// Its share of a whole `amount`. The shares of one feature add up to that exactly.
    pub fn share_of_whole(&self, amount: i64) -> i64 {
        let [from, to] = self.span.map(|end| if end == 1.0 { amount } else { (amount as f64 * end).round() as i64 });
        to - from
    }
}

#[derive(Default)]
pub struct Membership {
    pub members: Vec<Member>,
    /// The group of each row of the result.
    pub groups: Vec<u32>,
}

impl Membership {
    /// Shares a feature among the `parts` that it lies in, by its size in each. They count from the result's row `first`.
    pub fn add_shared(&mut self, row: usize, first: usize, mut parts: Vec<(usize, f64)>) {
        parts.sort_by_key(|part| part.0);
        let (whole, mut reached) = (parts.iter().map(|part| part.1).sum::<f64>(), 0.0);
        let mut in_parts = parts.chunk_by(|a, b| a.0 == b.0).peekable();
        while let Some(own) = in_parts.next() {
            let from = reached;
            reached = if in_parts.peek().is_none() {
                1.0
            } else {
                from + own.iter().map(|part| part.1).sum::<f64>() / whole.max(f64::MIN_POSITIVE)
            };
            self.members.push(Member { span: [from, reached], ..Member::whole(row, first + own[0].0) });
        }
    }

    pub fn append(&mut self, more: Self) {
        let first = self.groups.len() as u32;
        self.members
            .extend(more.members.into_iter().map(|member| Member { result_row: first + member.result_row, ..member }));
        self.groups.extend(more.groups);
    }
}
