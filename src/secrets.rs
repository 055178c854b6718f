//! Hiding the passwords, tokens and signatures of connection strings and URLs, in any text that may be shown or stored.

use percent_encoding::percent_decode_str;

const HIDDEN: &str = "***";

/// The keywords of connection strings and options whose values are secret.
const SECRET_KEYWORDS: [&str; 3] = ["password", "pwd", "api_key"];

/// The parameters of a URL that say what is asked for. A server may take its secret by any other name.
const PUBLIC_PARAMETERS: &str = "bbox count crs dataset date datetime dbname download f file filename format host id layer \
    layers limit name offset outfields outputformat page port raw request resultoffset service srsname sslmode startindex \
    table time typename typenames user version where year";

/// `text` with every secret in it hidden.
pub fn without_password(text: &str) -> String {
    hide_parameters(&hide_users(&hide_keywords(text)))
}

fn hide_keywords(text: &str) -> String {
    let lower = text.to_ascii_lowercase();
    let mut shown = String::new();
    let mut done = 0;
    let end_of_next = |from: usize| {
        SECRET_KEYWORDS.iter().filter_map(|keyword| Some(from + lower[from..].find(keyword)? + keyword.len())).min()
    };
    while let Some(end) = end_of_next(done) {
        let value = text[end..].trim_start().strip_prefix('=').map(str::trim_start);
        let start = value.map_or(end, |value| text.len() - value.len());
        shown.push_str(&text[done..start]);
        shown.extend(value.map(|_| HIDDEN));
        done = start + value.map_or(0, keyword_value_length);
    }
    shown + &text[done..]
}

/// The length of the value that `text` starts with: in single quotes, or up to a space or `&`. A backslash escapes.
fn keyword_value_length(text: &str) -> usize {
    let is_quoted = text.starts_with('\'');
    let mut is_escaped = false;
    for (at, letter) in text.char_indices().skip(usize::from(is_quoted)) {
        match letter {
            '\'' if is_quoted && !is_escaped => return at + 1,
            ' ' | '&' if !is_quoted && !is_escaped => {
                return if unpunctuated(&text[..at]) == HIDDEN { HIDDEN.len() } else { at };
            }
            _ => is_escaped = letter == '\\',
        }
    }
    text.len()
}

/// A word without the marks with which a message goes on after it.
fn unpunctuated(word: &str) -> &str {
    word.trim_end_matches([':', ',', ';', '.', ')', '}', '"', '\'', '`'])
}

/// Hides the password before a URL's host, and a web user that has none, since that is a token.
fn hide_users(mut rest: &str) -> String {
    let mut shown = String::new();
    while let Some(start) = rest.find("://").map(|at| at + "://".len()) {
        shown.push_str(&rest[..start]);
        rest = &rest[start..];
        let word = rest.split(char::is_whitespace).next().unwrap_or_default();
        let authority = word.split(['/', '?']).next().unwrap_or_default();
        let is_port = |text: &str| !text.is_empty() && unpunctuated(text).bytes().all(|byte| byte.is_ascii_digit());
        // What is no port is the start of a password with a slash or a space in it.
        let runs_on = !authority.starts_with('[') && authority.split_once(':').is_some_and(|(_, end)| !is_port(end));
        let Some(end) = authority.rfind('@').or_else(|| rest.find('@').filter(|_| runs_on)) else { continue };
        let is_web = ["http://", "https://"].iter().any(|scheme| shown.ends_with(scheme));
        if let Some(first) = rest[..end].find(':').map(|colon| colon + 1).or(is_web.then_some(0)) {
            shown.push_str(&rest[..first]);
            shown.push_str(HIDDEN);
            rest = &rest[end..];
        }
    }
    shown + rest
}

/// Hides the parameters of URLs, and of GDAL's `/vsicurl?url=...`. A public one may hold spaces, so all that follow count.
fn hide_parameters(text: &str) -> String {
    let Some(start) = ["://", "/vsi"].iter().filter_map(|mark| text.find(mark)).min() else { return text.into() };
    let Some(query) = text[start..].find('?').map(|at| start + at) else { return text.into() };
    let (mut shown, mut rest) = (text[..query].to_string(), &text[query..]);
    while let Some(start) = rest.find(['?', '&']).map(|at| at + 1) {
        shown.push_str(&rest[..start]);
        rest = &rest[start..];
        let parameter = rest.split(|letter: char| letter == '&' || letter.is_whitespace()).next().unwrap_or_default();
        let parameter = unpunctuated(parameter);
        match parameter.split_once('=') {
            Some((key, _)) if PUBLIC_PARAMETERS.split(' ').any(|public| public.eq_ignore_ascii_case(key)) => continue,
            Some(("url", value)) => {
                shown += &format!("url={}", without_password(&percent_decode_str(value).decode_utf8_lossy()));
            }
            Some((key, value)) if !value.is_empty() && value != "=" => shown += &format!("{key}={HIDDEN}"),
            _ if parameter.is_empty() => continue,
            _ => shown.push_str(HIDDEN),
        }
        rest = &rest[parameter.len()..];
    }
    shown + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_secret_is_hidden() {
        for (given, shown) in [
            ("PG:password=a user=x, PG:PASSWORD=b", "PG:password=*** user=x, PG:PASSWORD=***"),
            (r"PG:password = 'a \' b' user=x", "PG:password = *** user=x"),
            ("MSSQL:server=h;PWD=a", "MSSQL:server=h;PWD=***"),
            ("postgresql://x:a@h/d and https://y:b@h", "postgresql://x:***@h/d and https://y:***@h"),
            ("postgresql://h/d?password=a&user=x", "postgresql://h/d?password=***&user=x"),
            ("https://token@h/a.tif", "https://***@h/a.tif"),
            ("https://x:a/b c@h/a.tif", "https://x:***@h/a.tif"),
            ("`https://h/a.tif?X-Amz-Signature=a%2F&s=b': 404", "`https://h/a.tif?X-Amz-Signature=***&s=***': 404"),
            ("/vsizip/{/vsicurl/http://h/a.zip?abc}", "/vsizip/{/vsicurl/http://h/a.zip?***}"),
            ("https://h/q?where=a = 1&token=b&f=json", "https://h/q?where=a = 1&token=***&f=json"),
            ("/vsicurl?cookie=a&url=http%3A%2F%2Fh%2Fa%3Fsig%3Db", "/vsicurl?cookie=***&url=http://h/a?sig=***"),
        ] {
            assert_eq!(without_password(given), shown);
            assert_eq!(without_password(shown), shown);
        }
    }

    #[test]
    fn other_names_stay() {
        for name in ["passwords.gpkg", "what?.gpkg", "postgresql://me@h/d", "http://h:80/a@2x.tif", "http://h/?id=7"] {
            assert_eq!(without_password(name), name);
        }
    }
}
