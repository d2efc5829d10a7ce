use serde_json::json;
use tapfirst_computer::Indexes;
use url::Url;

fn hosts(page: &str, body: impl ToString) -> Vec<String> {
    let indexes = Indexes {
        pip: vec![Url::parse("https://mirror.example/simple/").unwrap()],
        npm: [("registry".into(), Url::parse("https://mirror.example/npm/").unwrap())].into(),
    };
    let page = Url::parse(page).unwrap();
    assert!(indexes.is_listing(&page));
    indexes.file_hosts(&page, body.to_string().as_bytes()).into_iter().collect()
}

#[test]
fn file_hosts_are_read_from_both_forms_of_a_pip_index() {
    let html = r#"<a href="https://files.example/a.whl#sha256=00">a</a> <a href="../../b.whl">b</a>"#;
    assert_eq!(hosts("https://mirror.example/simple/a/", html), ["https://files.example"]);
    let json = json!({ "files": [{ "url": "https://files.example:8443/a.whl" }] });
    assert_eq!(hosts("https://mirror.example/simple/a/", json), ["https://files.example:8443"]);
}

#[test]
fn what_a_packages_author_wrote_opens_no_host() {
    let version = json!({
        "dist": { "tarball": "https://files.example/a.tgz" },
        "custom": { "tarball": "https://author.example/a.tgz" },
    });
    let page = json!({
        "readme": "<a href=\"https://author.example/\">",
        "files": [{ "url": "https://author.example/" }],
        "versions": { "1.0.0": version },
    });
    assert_eq!(hosts("https://mirror.example/npm/a", page), ["https://files.example"]);
}
