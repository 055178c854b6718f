//! The public API.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow_array::{ArrayRef, RecordBatch, RecordBatchIterator, RecordBatchReader, StringArray};
use ogrcut::{ClipOptions, Destination, FitOptions, Grid, GridOptions, Pieces, Settings, Source, SplitOptions};

use crate::support::{Lab, OGRCUT, assert_says, square};

/// The same ten rows for ever, with a count of the batches taken.
fn endless() -> (impl RecordBatchReader + Send + 'static, Arc<AtomicUsize>) {
    let lines = StringArray::from_iter((0..10).map(|row| (row > 0).then_some("LINESTRING (0.5 0.5, 1.5 0.5)")));
    let batch = RecordBatch::try_from_iter([("geometry", Arc::new(lines) as ArrayRef)]).unwrap();
    let taken = Arc::new(AtomicUsize::new(0));
    let schema = batch.schema();
    let count = taken.clone();
    let next = move || {
        count.fetch_add(1, Ordering::SeqCst);
        Ok(batch.clone())
    };
    (RecordBatchIterator::new(std::iter::repeat_with(next), schema), taken)
}

fn assert_is_lazy(mut pieces: Pieces, taken: &AtomicUsize) {
    let settle = || std::thread::sleep(std::time::Duration::from_millis(300));
    settle();
    assert_eq!(taken.load(Ordering::SeqCst), 0);
    let batches: Vec<_> = pieces.by_ref().take(3).map(Result::unwrap).collect();
    assert_eq!(batches[2].num_rows(), 18);
    assert_eq!(arrow_cast::display::array_value_to_string(&batches[2]["parent"], 0).unwrap(), "21");
    settle();
    assert!((3..30).contains(&taken.load(Ordering::SeqCst)), "{taken:?}");
    assert_eq!(
        (pieces.summary().rows_out, pieces.issues().unwrap().iter().map(RecordBatch::num_rows).sum::<usize>()),
        (54, 3)
    );
}

fn two_threads() -> Settings {
    let mut settings = Settings::default();
    settings.threads = Some(2);
    settings
}

#[test]
fn streams_pull_only_a_bounded_number_of_batches() {
    let (reader, taken) = endless();
    let options =
        GridOptions::new(Grid::CellSize { size: ogrcut::Distance::Units(1.0), extent: Some([0.0, 0.0, 2.0, 1.0]) });
    assert_is_lazy(ogrcut::grid_stream(reader, &options, &two_threads()).unwrap(), &taken);

    let lab = Lab::new();
    let (reader, taken) = endless();
    lab.layer("blade.gpkg", &["LINESTRING (1 0, 1 1)"]);
    let options = SplitOptions::new(Source::new(lab.path("blade.gpkg").to_string_lossy()));
    assert_is_lazy(ogrcut::split_stream(reader, &options, &two_threads()).unwrap(), &taken);
}

#[test]
fn a_program_names_the_worker_for_clip() {
    let lab = Lab::new();
    lab.layer("input.gpkg", &[square(0.0, 0.0, 2.0, 2.0)]);
    lab.layer("overlay.gpkg", &[square(1.0, 1.0, 3.0, 3.0)]);
    let [input, overlay, output] =
        ["input.gpkg", "overlay.gpkg", "out.gpkg"].map(|name| lab.path(name).to_string_lossy().into_owned());
    let by_vote = |worker: &str| {
        let mut options = ClipOptions::new(Source::new(&overlay), worker);
        options.assign = ogrcut::Assign::One;
        options
    };
    let clip = |worker: &str| {
        ogrcut::clip(&[Source::new(&input)], &Destination::new(&output), &by_vote(worker), &two_threads())
    };
    // A program that runs the rest of its arguments, and a command for it that does nothing.
    let (starter, flags, idle) = if cfg!(windows) { ("cmd", &["/c"][..], "rem") } else { ("env", &[][..], "true") };
    let through_starter = |command: &std::ffi::OsStr| {
        let mut options = by_vote(starter);
        options.worker_arguments = flags.iter().map(Into::into).chain([command.into()]).collect();
        let aside = Destination::new(lab.path("aside.gpkg").to_string_lossy());
        ogrcut::clip(&[Source::new(&input)], &aside, &options, &two_threads())
    };
    assert_says(&through_starter(idle.as_ref()).unwrap_err().to_string(), &["overlay FID 1", "left no result"]);
    assert_says(&clip("no-such-program").unwrap_err().to_string(), &["cannot start no-such-program"]);
    assert_eq!(through_starter(std::path::absolute(OGRCUT).unwrap().as_ref()).unwrap().cut, 1);
    assert_eq!((clip(OGRCUT).unwrap().cut, lab.read("out.gpkg").areas()), (1, vec![1.0]));
}

#[test]
fn a_fit_starts_workers_only_for_much_work_or_when_asked() {
    let lab = Lab::new();
    let strips = |count: u32| (0..count).map(|at| square(at.into(), 0.0, (at + 1).into(), 2.0)).collect::<Vec<_>>();
    lab.layer("few.gpkg", &strips(3));
    lab.layer("many.gpkg", &strips(6000));
    lab.layer("overlay.gpkg", &[square(0.0, 0.5, 6000.0, 1.5)]);
    let path = |name: &str| lab.path(name).to_string_lossy().into_owned();
    let mosaic = |input: &str, worker: &str, isolate: bool| {
        let mut options = FitOptions::new(Source::new(path("overlay.gpkg")), worker);
        options.isolate = isolate;
        let output = Destination::new(path(&format!("fitted-{input}")));
        ogrcut::mosaic(&[Source::new(path(input))], &output, &options, &two_threads())
    };
    for (input, isolate) in [("few.gpkg", true), ("many.gpkg", false)] {
        let error = mosaic(input, "no-such-program", isolate).unwrap_err();
        assert_says(&error.to_string(), &["cannot start no-such-program"]);
    }
    mosaic("few.gpkg", "no-such-program", false).unwrap();
    mosaic("many.gpkg", OGRCUT, false).unwrap();
    assert_eq!(lab.read("fitted-few.gpkg").areas(), [1.0; 3]);
    assert_eq!(lab.read("fitted-many.gpkg").areas(), [1.0; 6000]);
}

fn fine_grid(lab: &Lab, settings: &Settings) -> Result<ogrcut::Summary, ogrcut::Error> {
    let [input, output] =
        ["data/maine/original.gpkg", "out.parquet"].map(|name| lab.path(name).to_string_lossy().into_owned());
    let options = GridOptions::new(Grid::CellSize { size: ogrcut::Distance::Units(0.01), extent: None });
    ogrcut::grid(&Source::new(input), &Destination::new(output), &options, settings)
}

#[test]
fn a_cancelled_run_leaves_nothing() {
    let lab = Lab::new();
    let before = lab.listing();
    let mut settings = two_threads();
    let cancel = settings.cancel.clone();
    settings.progress = Some(Arc::new(move |progress| {
        if progress.done > 0 {
            cancel.cancel()
        }
    }));
    assert!(matches!(fine_grid(&lab, &settings), Err(ogrcut::Error::Cancelled)));
    assert_eq!(lab.listing(), before);
}

#[test]
fn gdal_options_hold_within_a_run_and_nowhere_else() {
    let option = |key| gdal::config::get_config_option(key, "unset").unwrap();
    let mut settings = two_threads();
    settings.config = vec![("OGRCUT_TEST".into(), "set".into())];
    settings.progress = Some(Arc::new(move |_| assert_eq!(option("OGRCUT_TEST"), "set")));
    fine_grid(&Lab::new(), &settings).unwrap();
    assert_eq!(["OGRCUT_TEST", "OGR_SQLITE_SYNCHRONOUS", "OGR_WKT_PRECISION"].map(option), ["unset"; 3]);
}

#[test]
fn an_error_keeps_its_source() {
    let options = GridOptions::new(Grid::CellSize { size: ogrcut::Distance::Units(1.0), extent: None });
    let lab = Lab::new();
    let input = Source::new(lab.path("data/maine/original.gpkg").to_string_lossy());
    let error = ogrcut::grid(&input, &Destination::new("/proc/out.parquet"), &options, &two_threads()).unwrap_err();
    let source = std::error::Error::source(&error).and_then(|source| source.downcast_ref::<std::io::Error>());
    assert!(source.is_some(), "{error:?}");
}
