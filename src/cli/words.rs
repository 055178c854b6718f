//! The words of a command line that clap cannot take as they are: topo-tools' commands, ogr2ogr's flags, and lists of numbers.

use std::ffi::{OsStr, OsString};

use crate::Error;

const OGR2OGR: [(&str, &str); 23] = [
    ("-nln", "use --output-layer"),
    ("-t_srs", "use --output-crs"),
    ("-s_srs", "use --input-crs"),
    ("-a_srs", "use --input-crs"),
    ("-clipsrc", "name the clip layer as OVERLAY: ogrcut clip INPUT OVERLAY OUTPUT"),
    ("-clipdst", "name the clip layer as OVERLAY: ogrcut clip INPUT OVERLAY OUTPUT"),
    ("-clipsrclayer", "use --overlay-layer"),
    ("-clipsrcwhere", "use --overlay-where"),
    ("-where", "use --where"),
    ("-sql", "use --where and --fields"),
    ("-select", "use --fields"),
    ("-spat", "use --bbox"),
    ("-of", "use -f or --format"),
    ("-oo", "use --oo"),
    ("-lco", "use --lco"),
    ("-dsco", "use --co"),
    ("-co", "use --co"),
    ("-overwrite", "use --overwrite"),
    ("-explodecollections", "use --explode"),
    ("-nlt", "the type follows the rows, and --explode gives single parts"),
    ("-makevalid", "--invalid repair is the default"),
    ("-skipfailures", "--invalid skip leaves out bad geometry, and reports it"),
    ("-progress", "use --progress"),
];

/// topo-tools' commands: ours, with these flags unless the command line has them.
const TOPO_TOOLS: [(&str, &str, &[&str]); 5] = [
    ("edge-clip", "clip", &["--assign=one"]),
    ("edge-match", "match", &["--drop-unassigned", "--max-distance=all", "--nearness=plane"]),
    ("edge-mosaic", "mosaic", &["--assign=one", "--drop-unassigned", "--nearness=plane"]),
    ("edge-extend", "extend", &["--nearness=plane"]),
    ("edge-stitch", "stitch", &["--nearness=plane"]),
];

/// Flags that people guess, and what they are here.
const GUESSES: [(&str, &str); 8] = [
    ("--mask", "name the layer to clip to as OVERLAY: ogrcut clip INPUT OVERLAY OUTPUT"),
    ("--clip", "name the layer to clip to as OVERLAY: ogrcut clip INPUT OVERLAY OUTPUT"),
    ("--invert", "use --erase"),
    ("--force", "use --overwrite"),
    ("--crs", "--input-crs says what CRS the input is in, and --output-crs reprojects the result"),
    ("--buffer", "use ogrcut buffer --distance, or ogrcut clip --within"),
    ("--by", "use --group-by to pool rows, or --split-by for a file for each value"),
    ("--select", "use --fields"),
];

/// The verbs of other tools, and the whole command that does each here.
const VERBS: [(&[&str], &str); 8] = [
    (&["clean", "topology", "snap"], "ogrcut stitch INPUT OUTPUT --gap-width 1m"),
    (&["intersect", "intersection"], "ogrcut overlay INPUT OVERLAY OUTPUT"),
    (&["union"], "ogrcut overlay INPUT OVERLAY OUTPUT --how union, or for one layer: ogrcut dissolve INPUT OUTPUT"),
    (&["erase", "difference"], "ogrcut clip INPUT OVERLAY OUTPUT --erase"),
    (&["voronoi", "thiessen"], "ogrcut extend INPUT OUTPUT"),
    (&["sjoin"], "ogrcut join INPUT OTHER OUTPUT"),
    (&["eliminate", "sieve"], "ogrcut stitch INPUT OUTPUT --min-area 1ha"),
    (&["interpolate"], "ogrcut transfer SOURCE TARGET OUTPUT --sum COLUMN"),
];

fn refuse_foreign_verbs(words: &[OsString]) -> Result<(), Error> {
    let verb = words.get(1).map(|word| word.to_string_lossy().to_lowercase()).unwrap_or_default();
    if let Some((_, ours)) = VERBS.iter().find(|(theirs, _)| theirs.contains(&verb.as_str())) {
        return Err(Error::Usage(format!("there is no command {verb}; run {ours}")));
    }
    if verb == "transfer" && words.iter().any(|word| word == "--count") {
        return Err(Error::usage("transfer has no --count; run ogrcut join POLYGONS POINTS OUTPUT --count"));
    }
    Ok(())
}

/// Whether a word is that flag, with or without a value.
fn is_flag(word: &OsStr, flag: &str) -> bool {
    word.to_string_lossy().split('=').next() == flag.split('=').next()
}

/// Puts our command and its flags in place of one of topo-tools'.
fn without_topo_tools(mut words: Vec<OsString>) -> Vec<OsString> {
    let place = if words.get(1).is_some_and(|word| word == "help") { 2 } else { 1 };
    if let Some((_, ours, flags)) =
        TOPO_TOOLS.iter().find(|(theirs, ..)| words.get(place).is_some_and(|word| word == theirs))
    {
        let is_given = |flag: &str| {
            words.iter().any(|word| is_flag(word, flag) || (word == "--erase" && flag.starts_with("--assign")))
        };
        let flags: Vec<&str> = flags.iter().copied().filter(|flag| place == 1 && !is_given(flag)).collect();
        words.splice(place..=place, [*ours].into_iter().chain(flags).map(OsString::from));
    }
    words
}

/// Flags whose values may be separate words, and how many values each takes at most.
const LISTS: [(&str, usize); 5] =
    [("--transform", 6), ("--bbox", 4), ("--box", 4), ("--extent", 4), ("--band", usize::MAX)];

fn values_in(word: &str) -> impl Iterator<Item = &str> {
    word.split([',', ' ']).filter(|value| !value.is_empty())
}

/// Joins each list to its flag, so that a negative number is not read as a flag, nor a file name as a number.
pub fn prepare(words: impl Iterator<Item = OsString>) -> Result<Vec<OsString>, Error> {
    let words = without_topo_tools(words.collect());
    refuse_foreign_verbs(&words)?;
    let takes_clip = words.get(1).is_some_and(|command| command == "polygonize");
    let mut words = words.into_iter().peekable();
    let mut prepared = Vec::new();
    while let Some(mut word) = words.next_if(|word| word != "--") {
        if let Some((flag, advice)) = OGR2OGR.iter().find(|(flag, _)| word == *flag) {
            return Err(Error::Usage(format!("{flag} is ogr2ogr's flag; here, {advice}")));
        }
        if let Some((flag, advice)) =
            GUESSES.iter().find(|(flag, _)| is_flag(&word, flag) && !(takes_clip && *flag == "--clip"))
        {
            return Err(Error::Usage(format!("there is no {flag}; {advice}")));
        }
        let mut values: Vec<String> = Vec::new();
        let most = LISTS.iter().find(|(flag, _)| word == *flag).map_or(0, |list| list.1);
        let is_numbers = |word: &OsString| values_in(&word.to_string_lossy()).all(|value| value.parse::<f64>().is_ok());
        while values.len() < most
            && let Some(next) = words.next_if(is_numbers)
        {
            values.extend(values_in(&next.to_string_lossy()).map(String::from));
        }
        // topo-tools takes `--overwrite true`, and GDAL `--config KEY VALUE`.
        if word == "--overwrite" {
            let is_truth = |next: &OsString| {
                ["true", "false", "yes", "no", "1", "0"].iter().any(|truth| next.eq_ignore_ascii_case(truth))
            };
            values.extend(words.next_if(is_truth).map(|truth| truth.to_string_lossy().into_owned()));
        } else if word == "--config"
            && let Some(key) = words.next_if(|key| !key.to_string_lossy().contains('='))
        {
            values.push(
                [Some(key), words.next()]
                    .iter()
                    .flatten()
                    .map(|word| word.to_string_lossy())
                    .collect::<Vec<_>>()
                    .join("="),
            );
        }
        if !values.is_empty() {
            word.push(format!("={}", values.join(",")));
        }
        prepared.push(word);
    }
    prepared.extend(words);
    Ok(prepared)
}

/// Exactly `N` numbers, with commas between.
pub fn numbers<const N: usize>(text: &str) -> Result<[f64; N], String> {
    let parsed: Option<Vec<f64>> =
        values_in(text).map(|value| value.parse().ok().filter(|number: &f64| number.is_finite())).collect();
    parsed
        .and_then(|numbers| numbers.try_into().ok())
        .ok_or(format!("give {N} numbers, as words or with commas between"))
}

pub fn sides(text: &str) -> Result<[f64; 4], String> {
    let [xmin, ymin, xmax, ymax] = numbers(text)?;
    if xmin <= xmax && ymin <= ymax {
        Ok([xmin, ymin, xmax, ymax])
    } else {
        Err("the order is XMIN YMIN XMAX YMAX".into())
    }
}

pub fn key_value(text: &str) -> Result<String, String> {
    if text.contains('=') { Ok(text.into()) } else { Err("write it as KEY=VALUE".into()) }
}

pub fn part(text: &str) -> Result<crate::Part, String> {
    let parsed =
        text.split_once('/').and_then(|(number, count)| crate::Part::new(number.parse().ok()?, count.parse().ok()?));
    parsed.ok_or("write it as K/N, with K from 1 to N".into())
}

/// `10%` or `0.1`.
pub fn share(text: &str) -> Result<f64, String> {
    let (number, whole) = text.trim().strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let share =
        number.trim().parse::<f64>().ok().map(|number| number / whole).filter(|share| (0.0..=1.0).contains(share));
    share.ok_or("give a share from 0 to 1, or with a percent sign, as in 10%".into())
}
