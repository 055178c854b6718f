//! Sharing transformations among threads. PROJ takes milliseconds to make one, and each serves one thread at a time.

use std::sync::{Arc, Mutex};

use crate::gdal::spatial::Transformation;
use crate::runtime::locked;

/// The transformations between two CRSs.
#[derive(Clone)]
pub struct Pool(Arc<Mutex<Stock>>);

struct Stock {
    idle: Vec<Transformation>,
    /// One that is never lent, and so can always be copied.
    prototype: Option<Transformation>,
}

impl Pool {
    pub fn of(first: Transformation) -> Self {
        Self(Arc::new(Mutex::new(Stock { prototype: first.copy(), idle: vec![first] })))
    }

    /// One that is idle, or a copy, or else what `build` makes.
    pub fn lease(&self, build: impl FnOnce() -> Option<Transformation>) -> Lease {
        let mut stock = locked(&self.0);
        let at_hand = stock.idle.pop().or_else(|| stock.prototype.as_ref()?.copy());
        drop(stock);
        Lease { transformation: at_hand.or_else(build), pool: self.clone() }
    }
}

/// A transformation that goes back to its pool when this is dropped. To keep one over many calls spares the cores from
/// passing its memory between them.
pub struct Lease {
    /// `None` if it could not be made.
    pub transformation: Option<Transformation>,
    pool: Pool,
}

impl Drop for Lease {
    fn drop(&mut self) {
        locked(&self.pool.0).idle.extend(self.transformation.take());
    }
}

#[cfg(test)]
mod tests {
    use crate::crs::{Crs, Reprojection};

    #[test]
    fn every_lease_moves_positions_alike() {
        // Among these are datums with many shifts, an epoch, grads, and the Mercator that GDAL works out itself.
        let pairs = [
            ["EPSG:4326", "EPSG:5070"],
            ["EPSG:4267", "EPSG:32614"],
            ["EPSG:4326", "EPSG:27700"],
            ["EPSG:4230", "EPSG:4807"],
            ["EPSG:9000@2024.5", "EPSG:6318"],
            ["EPSG:3857", "EPSG:4326"],
        ];
        let rng = &mut fastrand::Rng::with_seed(1);
        for pair in pairs {
            let [from, to] = pair.map(|definition| Crs::parse(definition).unwrap());
            let reprojection = Reprojection::new(&from, &to).unwrap();
            let mut leases = [
                reprojection.lease(),
                std::thread::scope(|scope| scope.spawn(|| reprojection.lease()).join().unwrap()),
            ];
            for _ in 0..500 {
                let point = [-125.0 + 150.0 * rng.f64(), 25.0 + 40.0 * rng.f64()];
                let [first, second] = leases.each_mut().map(|lease| {
                    let mut moved = [point];
                    reprojection.points_by(lease, &mut moved).then_some(moved)
                });
                assert_eq!(first, second, "{pair:?} at {point:?}");
            }
        }
    }
}
