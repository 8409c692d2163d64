//! Reads values from INI files such as `setup.cfg`, `tox.ini` and `entry_points.txt`.

/// The lines of one value, trimmed and without comments. A value goes on for as long as the lines are indented.
pub fn value_lines(text: &str, section: &str, key: &str) -> Vec<String> {
    let mut lines = section_lines(text, section).into_iter();
    let Some(first) = lines.find_map(|line| value_after_key(line, key)) else {
        return Vec::new();
    };
    let mut value = vec![first];
    value.extend(lines.take_while(|line| line.starts_with([' ', '\t'])));
    value.into_iter().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect()
}

/// The lines of a section, less blank lines and comments.
fn section_lines<'a>(text: &'a str, section: &str) -> Vec<&'a str> {
    let header = format!("[{section}]");
    let after_header = text.lines().skip_while(|line| line.trim_end() != header).skip(1);
    after_header.take_while(|line| !line.starts_with('[')).filter(|line| !is_blank_or_comment(line)).collect()
}

fn is_blank_or_comment(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with(['#', ';'])
}

/// What follows `key =` or `key:`, if the line begins so.
fn value_after_key<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    line.strip_prefix(key)?.trim_start().strip_prefix(['=', ':'])
}
