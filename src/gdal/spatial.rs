//! OGR geometry conversion, and coordinate transformation.

use std::ptr::null_mut;
use std::sync::Mutex;

use gdal::spatial_ref::SpatialRef;
use gdal_sys::{OGRErr, OGRGeometryH, OGRwkbByteOrder};

use super::strings::{bytes_at, c_string, string_list, succeeded, text_at};
use super::{quietly, watched};
use crate::error::Fallible;
use crate::runtime::locked;
use ogrcut_kernel::{Rect, Xy};

/// A geometry that the caller must free or hand over.
pub(super) fn import(wkb: &[u8]) -> Fallible<OGRGeometryH> {
    let mut geometry = null_mut();
    // SAFETY: GDAL reads no further than the length given.
    let code = unsafe { gdal_sys::OGR_G_CreateFromWkbEx(wkb.as_ptr().cast(), null_mut(), &mut geometry, wkb.len()) };
    succeeded(code, "read the WKB").map(|()| geometry)
}

/// Replaces `wkb` with the geometry as ISO WKB; false for null.
///
/// # Safety
/// `geometry` is null or live.
pub(super) unsafe fn export(geometry: OGRGeometryH, wkb: &mut Vec<u8>) -> bool {
    // SAFETY: the caller's promise, and the buffer has the size that GDAL asks for.
    !geometry.is_null()
        && unsafe {
            wkb.resize(gdal_sys::OGR_G_WkbSizeEx(geometry), 0);
            gdal_sys::OGR_G_ExportToIsoWkb(geometry, OGRwkbByteOrder::wkbNDR, wkb.as_mut_ptr()) == OGRErr::OGRERR_NONE
        }
}

/// WKB with its curves turned into straight edges.
pub fn linearize(wkb: &[u8]) -> Fallible<Vec<u8>> {
    watched(|watch| {
        let mut out = Vec::new();
        let curved = import(wkb)?;
        // SAFETY: both geometries are ours, and each is freed once; freeing null is allowed.
        unsafe {
            let straight = gdal_sys::OGR_G_GetLinearGeometry(curved, 0.0, null_mut());
            export(straight, &mut out);
            gdal_sys::OGR_G_DestroyGeometry(straight);
            gdal_sys::OGR_G_DestroyGeometry(curved);
        }
        watch.check().map(|()| out)
    })
}

/// `None` unless all of the text is one WKT geometry.
pub fn wkt_to_wkb(wkt: &str) -> Option<Vec<u8>> {
    quietly(|| {
        let text = c_string(wkt).ok()?;
        let mut rest = text.as_ptr().cast_mut();
        let mut geometry = null_mut();
        let mut out = Vec::new();
        // SAFETY: GDAL moves `rest` along the text without writing to it. The geometry is ours to free.
        unsafe {
            let code = gdal_sys::OGR_G_CreateFromWkt(&mut rest, null_mut(), &mut geometry);
            let whole =
                code == OGRErr::OGRERR_NONE && bytes_at(rest).trim_ascii().is_empty() && export(geometry, &mut out);
            gdal_sys::OGR_G_DestroyGeometry(geometry);
            whole.then_some(out)
        }
    })
}

/// Whether x and y mean the same in both, whatever their axis order and heights.
pub fn same_on_the_ground(a: &SpatialRef, b: &SpatialRef) -> bool {
    let a = a.clone();
    let b = b.clone();
    quietly(|| {
        let Ok(options) = string_list(["IGNORE_DATA_AXIS_TO_SRS_AXIS_MAPPING=YES", "IGNORE_COORDINATE_EPOCH=YES"])
        else {
            return false;
        };
        // SAFETY: the handles are those of our own copies.
        unsafe {
            gdal_sys::OSRDemoteTo2D(a.to_c_hsrs(), std::ptr::null());
            gdal_sys::OSRDemoteTo2D(b.to_c_hsrs(), std::ptr::null());
            gdal_sys::OSRIsSameEx(a.to_c_hsrs(), b.to_c_hsrs(), options.as_ptr().cast()) != 0
        }
    })
}

/// A CRS as GDAL has parsed it, of which any thread can get a copy.
#[derive(Debug)]
pub struct SharedReference(Mutex<SpatialRef>);

// SAFETY: nothing else has the handle, and the lock keeps it to one thread at a time. GDAL binds it to the calling thread's
// PROJ context to copy it and to free it.
unsafe impl Send for SharedReference {}
// SAFETY: as above.
unsafe impl Sync for SharedReference {}

impl SharedReference {
    pub fn of(reference: &SpatialRef) -> Self {
        Self(reference.clone().into())
    }

    pub fn copy(&self) -> SpatialRef {
        locked(&self.0).clone()
    }
}

/// As ISO 19162:2015 spells it, or else its later edition.
pub fn wkt2(definition: &str) -> Option<String> {
    quietly(|| {
        let reference = SpatialRef::from_wkt(definition).ok()?;
        ["FORMAT=WKT2_2015", "FORMAT=WKT2_2019"].into_iter().find_map(|format| {
            let options = string_list([format]).ok()?;
            let mut text = null_mut();
            // SAFETY: the handle is live, and the text is ours to free once copied.
            unsafe {
                let code = gdal_sys::OSRExportToWktEx(reference.to_c_hsrs(), &mut text, options.as_ptr().cast());
                let wkt = text_at(text);
                gdal_sys::VSIFree(text.cast());
                (code == OGRErr::OGRERR_NONE).then_some(wkt)
            }
        })
    })
}

/// Whether MapInfo has the projection of a CRS on the Earth. GDAL writes a layer in any other as a plain drawing.
pub fn is_known_to_mapinfo(reference: &SpatialRef) -> bool {
    let mut text = null_mut();
    // SAFETY: the handle is live, and the text is ours to free once copied.
    let clause = quietly(|| unsafe {
        gdal_sys::OSRExportToMICoordSys(reference.to_c_hsrs(), &mut text);
        let clause = text_at(text);
        gdal_sys::VSIFree(text.cast());
        clause
    });
    clause.starts_with("Earth")
}

pub fn epoch(reference: &SpatialRef) -> Option<f64> {
    // SAFETY: the handle is live.
    Some(unsafe { gdal_sys::OSRGetCoordinateEpoch(reference.to_c_hsrs()) }).filter(|&epoch| epoch > 0.0)
}

pub fn set_epoch(reference: &mut SpatialRef, epoch: f64) {
    // SAFETY: the handle is live, and ours alone.
    unsafe { gdal_sys::OSRSetCoordinateEpoch(reference.to_c_hsrs(), epoch) }
}

pub fn proj_version() -> String {
    let [major, minor, patch] = proj_release();
    format!("{major}.{minor}.{patch}")
}

fn proj_release() -> [i32; 3] {
    let mut release = [0; 3];
    let [major, minor, patch] = &mut release;
    // SAFETY: every pointer is to a local.
    unsafe { gdal_sys::OSRGetPROJVersion(major, minor, patch) };
    release
}

/// A coordinate transformation, for one thread at a time.
pub struct Transformation(gdal_sys::OGRCoordinateTransformationH);

// SAFETY: GDAL binds the transformation to the calling thread's PROJ context on each use.
unsafe impl Send for Transformation {}

impl Transformation {
    pub fn new(from: &SpatialRef, to: &SpatialRef) -> Fallible<Self> {
        watched(|watch| {
            // SAFETY: GDAL copies both.
            let handle = unsafe { gdal_sys::OCTNewCoordinateTransformation(from.to_c_hsrs(), to.to_c_hsrs()) };
            if handle.is_null() { watch.confirm(Err("PROJ knows no way between them")) } else { Ok(Self(handle)) }
        })
    }

    /// One that uses only what PROJ knows, with the grids that it has here, and never a guess.
    pub fn without_ballpark(from: &SpatialRef, to: &SpatialRef) -> Option<Self> {
        // SAFETY: GDAL copies the references and the options, which are ours to free.
        let handle = quietly(|| unsafe {
            let options = gdal_sys::OCTNewCoordinateTransformationOptions();
            gdal_sys::OCTCoordinateTransformationOptionsSetBallparkAllowed(options, 0);
            let handle = gdal_sys::OCTNewCoordinateTransformationEx(from.to_c_hsrs(), to.to_c_hsrs(), options);
            gdal_sys::OCTDestroyCoordinateTransformationOptions(options);
            handle
        });
        (!handle.is_null()).then(|| Self(handle))
    }

    /// The same, with no new search of PROJ's database. `None` with PROJ 9.2 to 9.5, whose copies forget what to do about a
    /// missing grid (OSGeo/PROJ#4382).
    pub fn copy(&self) -> Option<Self> {
        if matches!(proj_release(), [9, 2..=5, _]) {
            return None;
        }
        // SAFETY: the handle is live, and the copy is ours to free.
        let handle = quietly(|| unsafe { gdal_sys::OCTClone(self.0) });
        (!handle.is_null()).then(|| Self(handle))
    }

    /// Whether [`Self::without_ballpark`] has a way for `point`.
    pub fn is_known(from: &SpatialRef, to: &SpatialRef, point: Xy) -> bool {
        Self::without_ballpark(from, to).is_some_and(|mut strict| strict.apply(&mut [point], &mut [0.0]))
    }

    /// False if any point cannot be transformed. `heights` has one for each point, or none.
    pub fn apply(&mut self, points: &mut [Xy], heights: &mut [f64]) -> bool {
        const CHUNK: usize = 1 << 16;
        let mut heights = heights.chunks_mut(CHUNK);
        quietly(|| {
            points.chunks_mut(CHUNK).all(|points| {
                let zs = heights.next().filter(|zs| zs.len() == points.len()).map_or(null_mut(), <[f64]>::as_mut_ptr);
                let (mut xs, mut ys): (Vec<f64>, Vec<f64>) = points.iter().map(|&[x, y]| (x, y)).unzip();
                let mut done = vec![0; points.len()];
                // SAFETY: each buffer has the count given, or for the heights is null.
                unsafe {
                    gdal_sys::OCTTransformEx(
                        self.0,
                        xs.len() as i32,
                        xs.as_mut_ptr(),
                        ys.as_mut_ptr(),
                        zs,
                        done.as_mut_ptr(),
                    )
                };
                for (point, (x, y)) in points.iter_mut().zip(xs.into_iter().zip(ys)) {
                    *point = [x, y];
                }
                !done.contains(&0) && points.as_flattened().iter().all(|ordinate| ordinate.is_finite())
            })
        })
    }

    /// The sides of a box around the transformed box. Across the antimeridian, xmin exceeds xmax.
    pub fn apply_to_box(&mut self, rect: &Rect) -> Option<[f64; 4]> {
        quietly(|| {
            let mut out = [0.0; 4];
            let [xmin, ymin, xmax, ymax] = rect.sides();
            let [left, bottom, right, top] = &mut out;
            // SAFETY: every pointer is to a local.
            let done =
                unsafe { gdal_sys::OCTTransformBounds(self.0, xmin, ymin, xmax, ymax, left, bottom, right, top, 101) };
            (done != 0 && out.iter().all(|side| side.is_finite())).then_some(out)
        })
    }
}

impl Drop for Transformation {
    fn drop(&mut self) {
        // SAFETY: the handle is ours.
        unsafe { gdal_sys::OCTDestroyCoordinateTransformation(self.0) }
    }
}
