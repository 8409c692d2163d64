use ammonia::{clean, clean_text};
use std::panic::catch_unwind;

// `clean` parses as a browser does, and keeps `p`, `b`, `title` and `lang`.
fn render(template: &str, text: &str) -> String {
    clean(&template.replace("TEXT", &clean_text(text)))
}

fn adds_nothing(template: &str, text: &str) {
    // Refusing is fine.
    let page = catch_unwind(|| render(template, text)).unwrap_or_default();
    assert!(!page.contains(" lang=\"\""), "{:?}", page);
    assert!(!page.contains("<b>"), "{:?}", page);
}

#[test]
fn form_feed_in_a_bare_value() {
    adds_nothing("<p title=TEXT></p>", "a\u{c}lang");
    adds_nothing("<p title=TEXT></p>", "\u{e9}\u{c}b\u{c}\u{c}lang\u{c}");
}

#[test]
fn word_in_a_bare_value() {
    let page = render("<p title=TEXT></p>", "caf\u{e9}-lang");
    assert_eq!(page, "<p title=\"caf\u{e9}-lang\"></p>");
}

#[test]
fn other_separators_in_a_bare_value() {
    for text in &["a lang", "a\tlang", "a\nlang", "a\rlang", "a\r\nlang"] {
        adds_nothing("<p title=TEXT></p>", text);
    }
}

#[test]
fn phrase_in_a_bare_value() {
    let page = render("<p title=TEXT></p>", "one two\tthree\nfour");
    assert_eq!(page, "<p title=\"one two\tthree\nfour\"></p>");
}

#[test]
fn closing_quote_in_a_quoted_value() {
    adds_nothing("<p title=\"TEXT\" ></p>", "a\"lang\u{c}b");
    adds_nothing("<p title=\"TEXT\"></p>", "a\"lang=\"");
    adds_nothing("<p title='TEXT'></p>", "a'lang='");
}

#[test]
fn apostrophe_in_a_quoted_value() {
    let page = render("<p title='TEXT'></p>", "it's here");
    assert_eq!(page, "<p title=\"it's here\"></p>");
}

#[test]
fn tags_in_content() {
    adds_nothing("<p>TEXT</p>", "<b>a</b>");
    adds_nothing("<p>TEXT</p>", "</p><b>");
}

#[test]
fn signs_in_content() {
    let page = render("<p>TEXT</p>", "1 < 2 &amp; 3");
    assert_eq!(page, "<p>1 &lt; 2 &amp;amp; 3</p>");
}
