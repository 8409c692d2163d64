//! From feeds to leads, with no registry in reach.

use std::io::{BufRead, BufReader, Read, Write};

use serde_json::{Value, json};

use crate::support::*;

const FEEDS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/feeds");

fn affected(ecosystem: &str, events: Value) -> Value {
    json!([{"package": {"ecosystem": ecosystem, "name": "Shelf"}, "versions": ["1.0", "2.0", "1.9"], "ranges": [{"type": "ECOSYSTEM", "events": events}]}])
}

fn records() -> Vec<Value> {
    let link = |kind: &str, digit: &str| json!({"type": kind, "url": format!("https://forge.example/a/shelf/commit/{}#diff", digit.repeat(40))});
    let two_lines = json!([{"introduced": "0"}, {"fixed": "1.1"}, {"introduced": "1.9"}, {"fixed": "2.1"}]);
    let fixed_in = |version: &str| affected("PyPI", json!([{"introduced": "0"}, {"fixed": version}]));
    let tagged = json!([{"ranges": [{"type": "GIT", "repo": "https://forge.example/a/shelf.git", "events": [{"introduced": "d".repeat(40)}, {"fixed": "c".repeat(40)}]}]}]);
    vec![
        json!({"id": "TEST-2024-1", "aliases": ["ghsa-AAAA-bbbb-cccc"], "related": ["TEST-2024-2"], "affected": affected("PyPI", two_lines)}),
        json!({"id": "CVE-2024-0001", "aliases": null, "affected": tagged, "references": [link("WEB", "d"), link("INTRODUCED", "e"), link("WEB", "b")]}),
        json!({"id": "GHSA-aaaa-bbbb-cccc", "aliases": ["cve-2024-0001"], "details": "Dots.", "references": [link("FIX", "a")], "database_specific": {"cwe_ids": ["CWE-22"]}}),
        json!({"id": "TEST-2024-2", "affected": fixed_in("2.1")}),
        json!({"id": "TEST-2024-3", "affected": affected("PyPI", json!([{"introduced": "0"}, {"fixed": "2.5"}, {"introduced": "0"}, {"fixed": "3.0"}]))}),
        json!({"id": "TEST-2024-4", "aliases": ["TEST-2024-2", "TEST-2024-3"], "withdrawn": "2024-03-01T00:00:00Z"}),
        json!({"id": "TEST-2024-5", "aliases": ["MAL-2024-5"], "affected": fixed_in("9.0")}),
        json!({"id": "TEST-2024-6", "affected": affected("NuGet", json!([{"fixed": "2"}])), "references": [link("FIX", "f")]}),
        json!({"id": "TEST-2024-7", "affected": null, "references": [{"type": "FIX", "url": "file:///etc/commit/0123abc"}]}),
    ]
}

fn as_lines(records: &[Value], end: &str) -> String {
    records.iter().map(|record| format!("{record}{end}")).collect()
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn sources(lead: &Value) -> Vec<String> {
    let shown = |route: &Value| {
        format!("{} {}", text_of(&route["basis"]), text_of(&route["source"]).replace("https://forge.example/", ""))
    };
    lead["sources"].as_array().unwrap().iter().map(|route| shown(route).chars().take(34).collect()).collect()
}

fn fates(leads: &[Value]) -> Vec<String> {
    let mut fates: Vec<String> =
        leads.iter().map(|lead| format!("{} {}", text_of(&lead["records"][0]), text_of(&lead["dropped"]))).collect();
    fates.sort();
    fates
}

#[test]
fn aliases_merge_and_every_record_is_accounted_for() {
    let user = User::new().offline();
    user.write("feed.jsonl", as_lines(&records(), "\n"));
    let leads = user.run(&["mine", "feed.jsonl"]).exits(0).rows();
    let dropped = ["1 null", "2 null", "3 null", "4 withdrawn", "5 malware", "6 unsupported_language", "7 no_fix"];
    assert_eq!(fates(&leads), dropped.map(|fate| format!("TEST-2024-{fate}")));
    let merged = leads.iter().find(|lead| lead["records"][0] == "TEST-2024-1").unwrap();
    assert_eq!(merged["records"], json!(["TEST-2024-1", "CVE-2024-0001", "GHSA-aaaa-bbbb-cccc"]));
    assert_eq!((&merged["advisory"]["cwe"], &merged["advisory"]["details"]), (&json!(["CWE-22"]), &json!("Dots.")));
    let expected = [
        "fixed_release pypi:shelf@2.0..2.1",
        "fix_link git:a/shelf@aaaaaaaaaaaaa",
        "link git:a/shelf@bbbbbbbbbbbbbbbbb",
        "backport pypi:shelf@1.0..1.1",
        "range_end git:a/shelf@cccccccccccc",
    ];
    assert_eq!(sources(merged), expected);
    assert_eq!(
        (&merged["shares_fix_with"], &merged["later_advisories"]),
        (&json!(["TEST-2024-2"]), &json!(["TEST-2024-3"]))
    );

    assert_eq!(sources(leads.last().unwrap()), ["fixed_release pypi:shelf@2.0..3.0"], "2.5 is affected too");

    let funnel = user.run(&["mine", "feed.jsonl", "--out", "leads.jsonl", "--json"]).exits(0).rows();
    assert_eq!(funnel.iter().map(|stage| stage["count"].as_u64().unwrap()).sum::<u64>(), records().len() as u64);
    assert_eq!(user.read("leads.jsonl").lines().count(), leads.len());
    let chosen = user.run(&["mine", "feed.jsonl", "--cwe", "22"]).exits(0).rows();
    assert_eq!(chosen.iter().filter(|lead| lead["dropped"].is_null()).count(), 1);
}

#[test]
fn a_feed_gives_the_same_leads_however_it_was_saved() {
    let (user, records) = (User::new().offline(), records());
    let mut files = Files::default();
    for (index, record) in records.iter().enumerate() {
        files.set(&format!("{index}/record.json"), format!("\u{feff}{record:#}"));
        user.write(&format!("folder/{index}.yaml"), format!("# A comment\r\n{record:#}"));
    }
    let lines = as_lines(&records, "\n");
    let forms = [
        ("lines.jsonl", lines.clone().into_bytes()),
        ("windows.txt", format!("\u{feff}\r\n{}", as_lines(&records, "\r\n\r\n")).into_bytes()),
        ("wide.jsonl", format!("\u{feff}{lines}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("list.json", format!("{:#}", json!(records)).into_bytes()),
        ("answer.json", json!({"vulns": records}).to_string().into_bytes()),
        ("lines.jsonl.gz", gzipped(lines.as_bytes())),
        ("all.zip", files.zip()),
    ];
    forms.iter().for_each(|(name, bytes)| user.write(name, bytes));
    let expected = user.run(&["mine", "folder"]).exits(0).stdout;
    assert_eq!(expected.lines().count(), 7);
    for (name, _) in forms {
        assert_eq!(user.run(&["mine", name]).exits(0).stdout, expected, "{name}");
    }
}

#[test]
fn a_bad_record_is_placed_and_costs_only_itself_and_a_damaged_feed_replaces_nothing() {
    let user = User::new().offline();
    user.write(
        "feed.jsonl",
        format!("{}{{\"id\": \"X\", \n{}", as_lines(&records()[..3], "\n"), as_lines(&records()[3..], "\n")),
    );
    user.run(&["mine", "feed.jsonl", "-o", "leads.jsonl"]).exits(2).says("feed.jsonl, line 4: it is not valid JSON");
    let before = user.read("leads.jsonl");
    assert_eq!(before.lines().count(), 8);
    let dump = std::fs::read(format!("{FEEDS}/morefixes.sql")).unwrap();
    user.write("cut.sql.gz", gzipped(&dump[..dump.len() - 10]));
    user.run(&["mine", "cut.sql.gz", "-o", "leads.jsonl"]).exits(2).says("ends in the middle of a table");
    user.run(&["mine", "missing.json", "-o", "leads.jsonl"])
        .exits(2)
        .says("is not a file, a folder, an id or a package");
    assert_eq!(user.read("leads.jsonl"), before);
}

#[test]
fn morefixes_reads_alike_from_its_dump_and_from_a_spreadsheet_s_csv() {
    let user = User::new().offline();
    user.write("dump.sql.gz", gzipped(&std::fs::read(format!("{FEEDS}/morefixes.sql")).unwrap()));
    copy_folder(format!("{FEEDS}/morefixes").as_ref(), &user.path("tables"));
    let saved = user.read("tables/fixes.csv").replace(',', ";").replace('\n', "\r\n").replace("CVE-", "cve-");
    user.write("tables/fixes.csv", format!("\u{feff}sep=;\r\n{saved};;;;;\r\n"));
    let leads = user.run(&["mine", "dump.sql.gz", "--preset", "paper"]).exits(0).rows();
    let expected = [
        "2012-0003@dddddddddddd advisory_too_old",
        "2024-0001@bbbbbbbbbbbb null",
        "2024-0002@cccccccccccc low_relevance",
        "2024-0004@eeeeeeeeeeee unsupported_language",
    ];
    assert_eq!(fates(&leads), expected.map(|fate| format!("CVE-{fate}")));
    let lead = leads.last().unwrap();
    assert_eq!(sources(lead), ["link git:a/shelf@aaaaaaaaaaaaaaaaa", "guess git:a/shelf@bbbbbbbbbbbbbbbb"]);
    assert_eq!(
        (&lead["advisory"]["details"], &lead["advisory"]["cwe"]),
        (&json!("A shelf's names\ncan leave it."), &json!(["CWE-22"]))
    );
    assert_eq!(
        (&lead["filters"]["max_lines"], &lead["filters"]["fixed_since"]["typescript"]),
        (&json!(500), &json!("2024-01-01"))
    );
    assert_eq!(user.run(&["mine", "tables", "--preset", "paper"]).exits(0).rows(), leads);
    let lenient = user.run(&["mine", "tables", "--preset", "paper", "--min-relevance", "40"]).exits(0).rows();
    assert_eq!(lenient.iter().filter(|lead| lead["dropped"].is_null()).count(), 2);
}

#[test]
fn the_service_is_asked_page_by_page_and_again_when_it_is_busy() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let user = User::new().with("AURAFORGE_OSV_URL", &format!("http://{}", listener.local_addr().unwrap()));
    let answers = [
        ("503 Busy", json!({})),
        ("200 OK", json!({"vulns": records()[..1], "next_page_token": "more"})),
        ("200 OK", json!({"vulns": records()[1..2]})),
        ("200 OK", records()[2].clone()),
    ];
    let service = std::thread::spawn(move || {
        answers.map(|(status, answer)| {
            let mut stream = BufReader::new(listener.accept().unwrap().0);
            let head: Vec<String> =
                (&mut stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let length =
                head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
            let mut body = vec![0; length.unwrap_or(0)];
            stream.read_exact(&mut body).unwrap();
            let answer = answer.to_string();
            write!(
                stream.get_mut(),
                "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{answer}",
                answer.len()
            )
            .unwrap();
            format!("{} {}", head[0], String::from_utf8(body).unwrap())
        })
    });
    let lead = user.run(&["mine", "npm:@a/shelf", "ghsa-AAAA-bbbb-cccc"]).exits(0).row();
    assert_eq!(lead["records"].as_array().unwrap().len(), 3);
    let asked = service.join().unwrap();
    assert_eq!(asked[2], r#"POST /v1/query HTTP/1.1 {"package":{"purl":"pkg:npm/%40a/shelf"},"page_token":"more"}"#);
    holds(&asked[3], "GET /v1/vulns/GHSA-aaaa-bbbb-cccc ");
}

#[test]
fn a_rustsec_record_is_read_from_markdown_and_a_notice_is_no_flaw() {
    let user = User::new().offline();
    let record = |id: &str, fields: &str, title: &str| {
        let text = format!(
            "```toml\n[advisory]\nid = '{id}'\npackage = 'shelf'\ndate = '2024-01-02'\n{fields}\n\n\
             [versions]\npatched = ['>= 1.2']\n```\n\n# {title}\n\nMore words.\n"
        );
        user.write(&format!("feed/crates/shelf/{id}.md"), text);
    };
    record("RUSTSEC-2024-0001", "categories = ['thread-safety']", "A shelf can be shared when it should not");
    record("RUSTSEC-2024-0002", "", "Path traversal in names");
    record("RUSTSEC-2024-0003", "informational = 'unmaintained'", "Nobody looks after this");
    user.write("feed/README.md", "# Not a record");
    let mut leads = user.run(&["mine", "feed", "--json"]).exits(0).says("notice").rows();
    leads.retain(|lead| lead["dropped"].is_null());
    let seen: Vec<Value> = leads.iter().map(|lead| json!([lead["advisory"]["cwe"], lead["weakness_basis"]])).collect();
    assert_eq!(json!(seen), json!([[["CWE-362"], "category"], [["CWE-22"], "wording"]]));
    assert_eq!(leads[0]["sources"][0]["source"], "crate:shelf@..1.2.0");
}

#[test]
fn two_records_of_one_database_stay_apart_though_they_share_an_alias() {
    let user = User::new().offline();
    let record = |id: &str, version: &str| json!({"id": id, "aliases": ["CVE-2024-0009"], "affected": affected("PyPI", json!([{"introduced": "0"}, {"fixed": version}]))});
    user.write("feed.jsonl", as_lines(&[record("TEST-2024-8", "1.9"), record("TEST-2024-9", "2.0")], "\n"));
    let leads = user.run(&["mine", "feed.jsonl", "--json"]).exits(0).rows();
    assert_eq!(json!([leads[0]["records"], leads[1]["records"]]), json!([["TEST-2024-8"], ["TEST-2024-9"]]));
}

#[test]
fn records_of_go_and_maven_give_releases_and_keep_the_listed_functions() {
    let record = |id: &str, ecosystem: &str, name: &str| {
        let ranges = json!([{"type": "SEMVER", "events": [{"introduced": "0"}, {"fixed": "1.2.0"}]}]);
        let imports = json!([{"path": name, "symbols": ["Shelf.Locate"]}]);
        let affected = json!({"package": {"ecosystem": ecosystem, "name": name}, "ranges": ranges, "ecosystem_specific": {"imports": imports}});
        json!({"id": id, "affected": [affected]})
    };
    let records = [
        record("GO-1", "Go", "example.org/shelf"),
        record("GO-2", "Go", "stdlib"),
        record("TEST-3", "Maven", "org.example:shelf"),
    ];
    let user = User::new();
    user.write("feed.jsonl", as_lines(&records, "\n"));
    let leads = user.run(&["mine", "feed.jsonl"]).exits(0).rows();
    let sources: Vec<String> = leads.iter().map(|lead| lead["sources"][0]["source"].to_string()).collect();
    assert_eq!(sources, ["null", r#""go:example.org/shelf@..v1.2.0""#, r#""maven:org.example:shelf@..1.2.0""#]);
    assert_eq!(leads[1]["advisory"]["symbols"], json!(["Shelf.Locate"]));
}
