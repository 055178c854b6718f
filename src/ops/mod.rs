//! The operations. Each is a function from layers or streams to pieces: it neither opens nor publishes a dataset.
//! Only `commands` chains them.

pub mod borders;
pub mod buffer;
pub mod change;
pub mod clip;
pub mod dissolve;
pub mod extend;
pub mod fit;
pub mod flatten;
pub mod grid;
pub mod join;
pub mod labels;
pub mod overlay;
pub mod polygonize;
pub mod rasterize;
pub mod simplify;
pub mod split;
pub mod stitch;
pub mod tessellate;
pub mod transfer;
