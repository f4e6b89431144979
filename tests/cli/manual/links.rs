//! Links, anchors and paths in the manual lead somewhere.

use std::path::Path;

use super::page::{Page, ROOT};

/// The target of each link and image.
fn links(page: &Page) -> Vec<&str> {
    let rests = page.prose().flat_map(|text| text.split("](").skip(1));
    rests.filter_map(|rest| Some(rest.split_once(')')?.0)).filter(|link| !link.contains("://")).collect()
}

/// As GitHub makes them of headings.
fn anchors(page: &Page) -> Vec<String> {
    let headings = page.prose().flat_map(str::lines).filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    headings.map(anchor).collect()
}

#[test]
fn every_link_has_its_file_and_its_heading() {
    let mut broken = Vec::new();
    for page in Page::all() {
        let own = Path::new(ROOT).join(&page.name);
        for link in links(&page) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let path = if file.is_empty() { own.clone() } else { own.with_file_name(file) };
            let has_anchor = || anchors(&Page::read(path.to_str().unwrap())).iter().any(|own| own == anchor);
            if !path.exists() || !anchor.is_empty() && !has_anchor() {
                broken.push(format!("{}: {link}", page.name));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn every_path_from_the_root_exists() {
    let mut lost = Vec::new();
    for page in Page::all() {
        let codes = page.prose().flat_map(|text| text.split('`').skip(1).step_by(2));
        for code in codes.filter(|code| !code.contains([' ', '*'])) {
            let is_path = code.split_once('/').is_some_and(|(first, _)| {
                !["", ".", "..", "target"].contains(&first) && Path::new(ROOT).join(first).is_dir()
            });
            lost.extend(
                (is_path && !Path::new(ROOT).join(code).exists()).then(|| format!("{}: {code}", page.name)),
            );
        }
    }
    assert_eq!(lost, [""; 0]);
}

#[test]
fn the_readme_leads_to_every_page() {
    let readme = Page::read("README.md");
    // That table has a page to itself only for its length, and `accuracy.md` links to it.
    let listed = [links(&readme), vec!["docs/accuracy-cases.md"]].concat();
    let pages = Page::all().into_iter().map(|page| page.name).filter(|name| name.starts_with("docs/"));
    assert_eq!(Vec::from_iter(pages.filter(|name| !listed.contains(&name.as_str()))), [""; 0]);
}
