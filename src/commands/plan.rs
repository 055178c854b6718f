//! A command with its datasets, resolved once. Every front end makes one, asks it how the work may be divided, and runs it.

use super::buffer::{BufferOptions, buffer};
use super::convert::{ConvertOptions, convert};
use super::join::{JoinBy, JoinOptions, join};
use super::polygonize::{PolygonizeOptions, polygonize};
use super::rasterize::{RasterizeOptions, rasterize};
use super::simplify::simplify_layers;
use super::tessellate::{TessellateOptions, tessellate};
use crate::flag::REPORT;
use crate::flag::{MERGE, ON};
use crate::options::Wording;
use serde::Serialize;

use super::borders::{BordersOptions, borders};
use super::change::{ChangeOptions, change};
use super::clip::clip;
use super::dissolve::{DissolveOptions, dissolve};
use super::extend::{ExtendOptions, extend};
use super::fit::{FitOptions, fit, mosaic};
use super::flatten::{FlattenOptions, flatten};
use super::grid::grid;
use super::labels::{LabelsOptions, labels};
use super::layers::each_layer;
use super::overlay::overlay;
use super::simplify::{SimplifyOptions, simplify};
use super::split::split;
use super::stitch::{StitchOptions, stitch};
use super::transfer::{TransferOptions, transfer};
use super::zonal::zonal;
use crate::error::{Error, Result};
use crate::flag::{
    ALL_LAYERS, ASSIGN_ONE, EQUAL, HOW_IDENTITY, INPUT, ISOLATE, ISSUES_FILE, NEAREST, ORIGINAL, PART, PREVIEW,
    SPLIT_BY, STEP, SUM_RASTER,
};
use crate::ops::clip::ClipOptions;
use crate::ops::grid::GridOptions;
use crate::ops::grid::zonal::ZonalOptions;
use crate::ops::overlay::OverlayOptions;
use crate::ops::split::SplitOptions;
use crate::options::{Destination, Part, Source};
use crate::runtime::Settings;
use crate::summary::Summary;

/// A command, with its options. Each is the function of that name; `Match` is [`fit`].
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, clippy::large_enum_variant, reason = "the variants are the commands, and a run has one")]
pub enum Command {
    Borders(BordersOptions),
    Buffer(BufferOptions),
    Change(ChangeOptions),
    Clip(ClipOptions),
    Convert(ConvertOptions),
    Dissolve(DissolveOptions),
    Extend(ExtendOptions),
    Flatten(FlattenOptions),
    Grid(GridOptions),
    Join(JoinOptions),
    Labels(LabelsOptions),
    Match(FitOptions),
    Mosaic(FitOptions),
    Overlay(OverlayOptions),
    Polygonize(PolygonizeOptions),
    Rasterize(RasterizeOptions),
    Simplify(SimplifyOptions),
    Split(SplitOptions),
    Stitch(StitchOptions),
    Tessellate(TessellateOptions),
    Transfer(TransferOptions),
    Zonal(ZonalOptions),
}

/// How the work of a plan may be divided.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase", tag = "execution", content = "obstacle")]
#[non_exhaustive]
pub enum Execution {
    /// Feature by feature: the rows of the parts of an input, in turn, are those of the whole.
    Streams,
    /// Part by part, into results that can be merged.
    Reduces,
    /// All at once. It names the option that needs this, unless the command itself does.
    Whole(Option<String>),
}

/// What to run, and on what.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The command and its options.
    pub command: Command,
    /// One, unless the command takes several.
    pub inputs: Vec<Source>,
    /// Where the result goes.
    pub output: Destination,
    /// Whether it is run for every layer of its input, as by [`each_layer`].
    pub all_layers: bool,
}

impl Plan {
    /// For one layer of each input.
    pub fn new(command: Command, inputs: Vec<Source>, output: Destination) -> Self {
        Self { command, inputs, output, all_layers: false }
    }

    /// How its work may be divided.
    pub fn execution(&self) -> Execution {
        let needs = |option: String| Execution::Whole(Some(option));
        let own = match &self.command {
            Command::Clip(_) if self.has_stages() => needs(format!("{ASSIGN_ONE}, {ORIGINAL}, {ISOLATE} or {STEP}")),
            Command::Overlay(options) if options.how.has_overlay_rests() => {
                needs(format!("the rests of its overlay, unlike {HOW_IDENTITY},"))
            }
            Command::Buffer(options) if options.merge.is_some() => needs(MERGE.to_string()),
            Command::Join(JoinOptions { by: JoinBy::Key(_), .. }) => {
                needs(format!("{ON}, whose unmatched keys depend on every feature,"))
            }
            Command::Split(options) if options.nearest => needs(NEAREST.to_string()),
            Command::Grid(options) if options.sum_raster.is_some() => needs(SUM_RASTER.to_string()),
            Command::Zonal(options) if options.all_classes => {
                needs(format!("{EQUAL} all, whose columns depend on every feature,"))
            }
            Command::Zonal(options) if !options.group_by.is_empty() => Execution::Reduces,
            Command::Transfer(_) | Command::Dissolve(_) => Execution::Reduces,
            _ if self.takes_parts() => Execution::Streams,
            _ => return Execution::Whole(None),
        };
        let Destination { preview, report, issues_file, split_by, .. } = &self.output;
        let of_all_rows = [
            (REPORT, report.is_some()),
            (PREVIEW, preview.is_some()),
            (ISSUES_FILE, issues_file.is_some()),
            (SPLIT_BY, split_by.is_some()),
            (ALL_LAYERS, self.all_layers),
            (PART, self.part().is_some()),
        ];
        of_all_rows.into_iter().find(|(_, is_given)| *is_given).map_or(own, |(flag, _)| needs(flag.to_string()))
    }

    /// Whether it is a clip that goes through a work folder, whose stages and shards a scheduler can run.
    pub fn has_stages(&self) -> bool {
        matches!(&self.command, Command::Clip(options) if !options.streams())
    }

    /// Whether nothing need be done until its rows are asked for, since those are all that it gives.
    pub fn is_lazy(&self) -> bool {
        let Destination { dataset, issues_file, .. } = &self.output;
        let has_sums = matches!(&self.command, Command::Grid(options) if options.sum_raster.is_some());
        self.takes_parts() && dataset.is_empty() && !self.output.is_drawn() && issues_file.is_none() && !has_sums
    }

    /// Whether each row of the result comes from one row of the input, or in `transfer` of the target.
    pub fn keeps_rows(&self) -> bool {
        match &self.command {
            Command::Overlay(_) | Command::Dissolve(_) | Command::Borders(_) | Command::Change(_) => false,
            Command::Polygonize(_) | Command::Rasterize(_) | Command::Tessellate(_) => false,
            Command::Buffer(options) => options.merge.is_none(),
            Command::Zonal(options) => !options.long && options.group_by.is_empty(),
            _ => true,
        }
    }

    /// Whether it reads its input feature by feature, and so can be given a [`Part`] of it.
    pub fn takes_parts(&self) -> bool {
        use Command::{Buffer, Clip, Convert, Grid, Join, Labels, Overlay, Split, Zonal};
        match &self.command {
            Buffer(options) => options.merge.is_none(),
            Clip(options) => options.streams(),
            Convert(_) | Grid(_) | Join(_) | Labels(_) | Overlay(_) | Split(_) | Zonal(_) => true,
            _ => false,
        }
    }

    fn part(&self) -> Option<Part> {
        match &self.command {
            Command::Clip(ClipOptions { part, .. })
            | Command::Buffer(BufferOptions { part, .. })
            | Command::Convert(ConvertOptions { part, .. })
            | Command::Join(JoinOptions { part, .. })
            | Command::Grid(GridOptions { part, .. })
            | Command::Labels(LabelsOptions { part })
            | Command::Overlay(OverlayOptions { part, .. })
            | Command::Split(SplitOptions { part, .. })
            | Command::Zonal(ZonalOptions { part, .. }) => *part,
            _ => None,
        }
    }

    /// Does the work.
    pub fn run(&self, settings: &Settings) -> Result<Summary> {
        let for_layer =
            |input: &Source, output: &Destination| self.command.run(std::slice::from_ref(input), output, settings);
        match &self.inputs[..] {
            inputs if !self.all_layers => self.command.run(
                inputs,
                &Destination { wording: self.command.wording(), ..self.output.clone() },
                settings,
            ),
            [input] if let Command::Simplify(options) = &self.command => {
                simplify_layers(input, &self.output, options, settings)
            }
            [input] => each_layer(input, &self.output, settings, for_layer),
            _ => Err(Error::usage(format!("{ALL_LAYERS} takes one dataset or folder, and no further {INPUT}"))),
        }
    }
}

impl Command {
    pub(crate) fn wording(&self) -> Wording {
        let (title, verb) = match self {
            Self::Borders(_) => ("Borders between areas", ""),
            Self::Buffer(options) => ("Land within a distance", if options.merge.is_some() { "" } else { "buffered" }),
            Self::Change(_) => ("Changes between two editions", ""),
            Self::Clip(_) => ("Features clipped to an area", "cut"),
            Self::Convert(_) => ("A layer converted", ""),
            Self::Dissolve(_) => ("Features merged into groups", ""),
            Self::Extend(_) => ("Land given to the nearest feature", "extended"),
            Self::Flatten(_) => ("Areas cut along their overlaps", "cut"),
            Self::Grid(_) => ("Features cut on a grid", "cut"),
            Self::Join(_) => ("Features joined to another layer", "joined"),
            Self::Labels(_) => ("Points for labels", ""),
            Self::Match(_) | Self::Mosaic(_) => ("Boundaries fitted to an outline", "fitted"),
            Self::Overlay(_) => ("Two layers combined", "cut"),
            Self::Polygonize(options) => {
                ("A raster turned into areas", if options.clip.is_some() { "cut" } else { "" })
            }
            Self::Rasterize(_) => ("Features turned into a raster", ""),
            Self::Simplify(_) => ("Boundaries simplified", "simplified"),
            Self::Split(_) => ("Features split by another layer", "cut"),
            Self::Stitch(options) if options.check => ("A check for gaps and overlaps", ""),
            Self::Stitch(_) => ("Gaps and overlaps mended", "stitched"),
            Self::Tessellate(_) => ("Cells over a layer", ""),
            Self::Transfer(_) => ("Numbers moved onto other areas", ""),
            Self::Zonal(_) => ("Rasters summarised under features", ""),
        };
        Wording { title, verb }
    }
    fn run(&self, inputs: &[Source], output: &Destination, settings: &Settings) -> Result<Summary> {
        let one = || if let [input] = inputs { Ok(input) } else { Err(Error::usage("this command takes one input")) };
        match self {
            Self::Borders(options) => borders(inputs, output, options, settings),
            Self::Buffer(options) => buffer(inputs, output, options, settings),
            Self::Convert(options) => convert(inputs, output, options, settings),
            Self::Join(options) => join(one()?, output, options, settings),
            Self::Polygonize(options) => polygonize(&one()?.dataset, output, options, settings),
            Self::Rasterize(options) => rasterize(one()?, output, options, settings),
            Self::Tessellate(options) => tessellate(inputs, output, options, settings),
            Self::Change(options) => change(one()?, output, options, settings),
            Self::Clip(options) => clip(inputs, output, options, settings),
            Self::Dissolve(options) => dissolve(inputs, output, options, settings),
            Self::Extend(options) => extend(inputs, output, options, settings),
            Self::Flatten(options) => flatten(inputs, output, options, settings),
            Self::Grid(options) => grid(one()?, output, options, settings),
            Self::Labels(options) => labels(one()?, output, options, settings),
            Self::Match(options) => fit(inputs, output, options, settings),
            Self::Mosaic(options) => mosaic(inputs, output, options, settings),
            Self::Overlay(options) => overlay(one()?, output, options, settings),
            Self::Simplify(options) => simplify(inputs, output, options, settings),
            Self::Split(options) => split(one()?, output, options, settings),
            Self::Stitch(options) => stitch(inputs, output, options, settings),
            Self::Transfer(options) => transfer(one()?, output, options, settings),
            Self::Zonal(options) => zonal(one()?, output, options, settings),
        }
    }
}
