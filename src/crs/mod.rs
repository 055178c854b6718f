//! Coordinate reference systems, reprojection and true measures. `Geodesy` is the one model of distance and size.
//! `Reprojection` moves shapes between CRSs so that they stay valid and neighbours stay in touch, also where a
//! projection is not continuous.

mod area;
mod buffering;
mod continuous_parts;
mod datum_check;
mod definition;
mod densifier;
mod discontinuity;
mod distance;
mod edges;
mod ellipsoid;
mod gauge;
mod geodesy;
mod globe_view;
mod placing;
mod point_cache;
mod pool;
mod projected;
mod projjson;
mod reprojection;
mod seam;
mod vicinity;

pub use area::Area;
pub use buffering::Buffering;
pub use continuous_parts::{ContinuousPart, LONGEST_SEARCHED_EDGE};
pub use definition::Crs;
pub use densifier::Densifier;
pub use distance::Distance;
pub use edges::Edges;
pub use gauge::GeodesicGauge;
pub use geodesy::{Geodesy, Whole};
pub use globe_view::GlobeView;
pub use point_cache::PointCache;
pub use reprojection::{Reprojected, Reprojection};
pub use seam::close_seam;
pub use vicinity::Vicinity;
