//! The pictures, opened by the programs that show them.

use std::{env, process::Command};

use serde_json::{Value, json};

use crate::{COPY, Folder};

const NAME: &str = r#"<img src=x onerror=alert(1)> "a" & \N </svg></title>"#;
const PREDICATE: &str = "'</pre><script>alert(1)</script>' <> '&amp;' AND id = 1";

/// Added to the page by the test: it clicks a box, and reports what the browser made of the page.
const PROBE: &str = "<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const boxes = all('svg rect').map((box) => box.getBoundingClientRect());
const meet = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const spills = (text) => text.getBBox().width > text.parentNode.querySelector('rect').getBBox().width;
all('svg a.filtered')[0].dispatchEvent(new MouseEvent('click'));
setTimeout(() => {
  const seen = {
    injected: all('img, script').length - 1,
    boxes: boxes.length,
    overlapping: boxes.filter((a) => boxes.some((b) => meet(a, b))).length,
    spilling: all('svg text').filter(spills).length,
    scrollsSideways: document.documentElement.scrollWidth > innerWidth,
    listed: all('details.table').length,
    opened: all('details.table[open] > summary .name').map((name) => name.textContent),
    sql: document.querySelector('details.table[open] pre').textContent,
  };
  document.documentElement.textContent = '@@' + encodeURIComponent(JSON.stringify(seen)) + '@@';
}, 200);
</script>";

/// A table with an awkward name, and `children` tables below it in chains of three.
fn folder(children: usize) -> Folder {
    let parent = format!("\"{}\"", NAME.replace('"', "\"\""));
    let mut script = format!(
        "BEGIN; CREATE TABLE {parent} (id INTEGER PRIMARY KEY); INSERT INTO {parent} VALUES (1), (2);"
    );
    for child in 0..children {
        let parent = if child % 3 == 0 { parent.clone() } else { format!("child_{}", child - 1) };
        script += &format!(
            "CREATE TABLE child_{child} (id INTEGER PRIMARY KEY, \"<b>up\" INTEGER NOT NULL REFERENCES {parent});
             INSERT INTO child_{child} VALUES (1, 1), (2, 2);"
        );
    }
    let folder = Folder::with_source(&(script + "COMMIT"));
    let spec = subset_drivers::Spec::new().filter(subset_drivers::TableName::bare(NAME), PREDICATE);
    folder.write("subset.toml", spec.to_toml().unwrap());
    folder
}

fn open_in_chromium(folder: &Folder, page: &str) -> Value {
    let mut chromium =
        Command::new(env::var_os("SUBSET_TEST_CHROMIUM").unwrap_or("chromium".into()));
    chromium
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"])
        .args(["--disable-background-networking", "--disable-component-update"])
        .args(["--window-size=1300,900", "--virtual-time-budget=5000", "--dump-dom"])
        .arg(format!("--user-data-dir={}", folder.0.path().join("profile").display()))
        .arg(folder.0.path().join(page));
    // Chromium does not start as root with its sandbox on.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&folder.0.path().metadata().unwrap()) == 0 {
        chromium.arg("--no-sandbox");
    }
    let output = chromium.output().expect("chromium is on PATH, or named by SUBSET_TEST_CHROMIUM");
    let document = String::from_utf8(output.stdout).unwrap();
    let seen =
        percent_encoding::percent_decode_str(document.split("@@").nth(1).expect("the probe ran"));
    serde_json::from_str(&seen.decode_utf8().unwrap()).unwrap()
}

#[test]
#[ignore = "needs Chromium"]
fn the_report_is_readable_and_its_names_stay_text() {
    for (children, boxes) in [(5, 6), (90, 30)] {
        let folder = folder(children);
        folder.run(COPY, &["--spec=subset.toml", "--report=run.html"]).succeeds();
        // Without its policy the page runs the probe, and would run anything that slipped in.
        let page = folder.read("run.html").replace("Content-Security-Policy", "off");
        folder.write("probed.html", page + PROBE);

        let mut seen = open_in_chromium(&folder, "probed.html");
        let sql = seen.as_object_mut().unwrap().remove("sql").unwrap();
        assert!(sql.as_str().unwrap().contains(PREDICATE), "{sql}");
        let expected = json!({
            "injected": 0, "boxes": boxes, "overlapping": 0, "spilling": 0, "scrollsSideways": false,
            "listed": children + 1, "opened": [NAME],
        });
        assert_eq!(seen, expected);
    }
}

#[test]
#[ignore = "needs Graphviz"]
fn graphviz_shows_names_as_they_are() {
    let folder = folder(2);
    let graph =
        folder.run("plan --from sqlite:source.db --spec subset.toml --graph dot", &[]).succeeds();
    folder.write("plan.dot", graph);
    let output = Command::new("dot")
        .arg("-Tjson")
        .arg(folder.0.path().join("plan.dot"))
        .output()
        .expect("dot is on PATH");
    let drawn: Value = serde_json::from_slice(&output.stdout).unwrap();
    let texts = |part: &str| -> Vec<_> {
        let steps = drawn[part]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|item| item["_ldraw_"].as_array().unwrap());
        steps.filter_map(|step| step["text"].as_str()).collect()
    };
    assert_eq!(texts("edges"), ["<b>up", "<b>up"]);
    let lines = texts("objects");
    assert!(lines.contains(&NAME), "{lines:?}");
}
