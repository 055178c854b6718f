//! From links to clusters, and their classes.

use super::links::Basis;
use std::collections::BTreeMap;

use super::links::Link;

/// A link, or a unit that has none.
pub struct Row {
    pub cluster: usize,
    pub class: &'static str,
    pub units: [Option<usize>; 2],
    pub link: Option<usize>,
}

/// The rows by cluster, and how many units each class has. Clusters count from 1, by their first old unit; those with none
/// come last. `counts` are those of the old units and the new. A link that `is_same` has kept its outline, and `by_distance` says
/// that this holds however little its units overlap.
pub fn classify(
    links: &[Link],
    counts: [usize; 2],
    is_same: impl Fn(usize) -> bool,
    by_distance: bool,
    is_renamed: impl Fn([usize; 2]) -> bool,
) -> (Vec<Row>, BTreeMap<String, u64>) {
    // The old units and then the new. Each points towards the first of its cluster.
    let mut leaders: Vec<usize> = (0..counts[0] + counts[1]).collect();
    let leader_of = |leaders: &mut [usize], mut unit: usize| {
        while leaders[unit] != unit {
            leaders[unit] = leaders[leaders[unit]];
            unit = leaders[unit];
        }
        unit
    };
    for link in links {
        let [a, b] = [link.units[0], counts[0] + link.units[1]].map(|unit| leader_of(&mut leaders, unit));
        leaders[a.max(b)] = a.min(b);
    }
    let mut members = vec![[0_u64; 2]; leaders.len()];
    for unit in 0..leaders.len() {
        leaders[unit] = leader_of(&mut leaders, unit);
        members[leaders[unit]][usize::from(unit >= counts[0])] += 1;
    }
    let class_of = |link: &Link, number: usize| match members[leaders[link.units[0]]] {
        [1, 1] if is_same(number) && (by_distance || link.basis == Basis::Share) => {
            if is_renamed(link.units) {
                "renamed"
            } else {
                "unchanged"
            }
        }
        _ if link.basis == Basis::Code => "relocated",
        _ if link.basis == Basis::Overlap => "complex",
        [1, 1] => "modified",
        [1, _] => "split",
        [_, 1] => "merge",
        _ => "complex",
    };
    let linked = links.iter().zip(0..).map(|(link, number)| Row {
        cluster: leaders[link.units[0]],
        class: class_of(link, number),
        units: link.units.map(Some),
        link: Some(number),
    });
    let alone = (0..leaders.len()).filter_map(|unit| match members[unit] {
        [1, 0] => Some(Row { cluster: unit, class: "removed", units: [Some(unit), None], link: None }),
        [0, 1] => Some(Row { cluster: unit, class: "created", units: [None, Some(unit - counts[0])], link: None }),
        _ => None,
    });
    let mut rows: Vec<Row> = linked.chain(alone).collect();
    rows.sort_unstable_by_key(|row| (row.cluster, row.units));
    let mut units = BTreeMap::new();
    for (cluster, number) in rows.chunk_by_mut(|a, b| a.cluster == b.cluster).zip(1..) {
        let [old, new] = members[cluster[0].cluster];
        *units.entry(cluster[0].class.to_string()).or_default() += old.max(new);
        cluster.iter_mut().for_each(|row| row.cluster = number);
    }
    (rows, units)
}
