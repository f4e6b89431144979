//! Where keys and the mouse lead, and that nothing they do can break the viewer.

use ratatui::crossterm::event::{MouseButton, MouseEventKind};

use crate::{LARGE, SMALL, Session, sample};

const CLICK: MouseEventKind = MouseEventKind::Down(MouseButton::Left);
const SAMPLES: [&str; 6] = ["sum-vega64", "sum-6", "columns-32", "columns-128", "collatz-48", "race-32"];

fn title(screen: &str) -> &str {
    screen.lines().next().unwrap()
}

#[track_caller]
fn assert_has(screen: &str, text: &str) {
    assert!(screen.contains(text), "no `{text}` in\n{screen}");
}

#[test]
fn stepping_back_undoes_stepping_forward() {
    for (forward, back) in [("j", "k"), (".", ",")] {
        let mut session = Session::open("columns-32", SMALL);
        let mut screens = vec![session.press("l")];
        while !screens[screens.len() - 1].contains("This is the end") {
            screens.push(session.press(forward));
        }
        assert!(screens.len() > if forward == "j" { 10 } else { 40 });
        for screen in screens.iter().rev().skip(2) {
            assert_eq!(session.press(back), *screen);
        }
    }
}

#[test]
fn jumps_land_where_they_say() {
    let cases = [
        (":13\n", "▸13"),
        (":line 99\n", "Line 99 has no instruction that ran."),
        (":warp 3\n", "group 0 warp 3"),
        (":group 1\n", "group 1 warp 0"),
        (":group 9\n", "The trace has no workgroup 9."),
        (":lane 31\n", "lane 31"),
        (":lane 32\n", "A warp has 32 lanes."),
        (":cycle 99999999999\n", "end here"),
        (":what\n", "Type line, cycle, warp, group or lane"),
        ("]w", "group 1 warp 1"),
        ("W", "group 1 warp 3"),
        ("b", "The warp waits here"),
        ("cc", "group 0 warp 1"),
        ("cuu", "There is no jump to undo."),
        ("d", "This trace has no divergent branch."),
        ("/BARRIER\n", "▸12"),
        ("/load.shared\nnN", "group 0 warp 0"),
        ("/nothing\n", "Nothing that ran has `nothing` in it."),
    ];
    for (keys, text) in cases {
        assert_has(&Session::open("columns-32", SMALL).press(keys), text);
    }
}

#[test]
fn a_cycle_leads_to_the_instruction_that_issues_then() {
    let mut session = Session::open("columns-32", SMALL);
    let place = title(&session.press("c")).to_owned();
    let cycle = place.rsplit(' ').next().unwrap();
    assert_eq!(title(&session.press(&format!("g:cycle {cycle}\n"))), place);
}

#[test]
fn a_race_leads_to_both_of_its_sides() {
    let mut session = Session::open("race-32", SMALL);
    let (one, other) = (session.press("1"), session.press("e1"));
    let both = one.clone() + &other;
    assert!(
        both.contains("▸35") && both.contains("▸36") && both.contains("warp 0") && both.contains("warp 1"),
        "{both}"
    );
    assert_has(&session.press("ee1"), "have no defined source");
}

#[test]
fn the_trail_moves_the_viewer_and_escape_brings_it_back() {
    let mut session = Session::open("columns-32", SMALL);
    let start = session.press("GA:lane 13\n");
    assert_has(&session.press("ojjjj"), "warp 3");
    assert_eq!(session.press("^"), start);
    assert_has(&session.press("ojjjj\n"), "lane 8: input[104]");
}

#[test]
fn the_mouse_picks_and_scrolls() {
    let mut session = Session::open("columns-32", LARGE);
    assert_has(&session.point(CLICK, "let x = tile"), "▸13");
    assert_has(&session.point(CLICK, "load.global"), "That moves 4 sectors");
    assert_has(&session.point(CLICK, "17 "), "lane 17: input[17]");
    assert_has(&session.point(CLICK, "0.2 "), "group 0 warp 2");
    assert_has(&session.point(CLICK, "3 paths"), "[3 paths]");
    let before = session.screen();
    assert_ne!(title(&session.point(MouseEventKind::ScrollDown, "1 lanes")), title(&before));
    assert_eq!(session.point(MouseEventKind::ScrollUp, "1 lanes"), before);
}

fn random_keys(seed: u64, count: usize) -> String {
    let keys: Vec<char> = "jjjjkJK.,hlLHwW][GgxXaAcCdDbBeEnN/:tou123456zfm+-?^\n0".chars().collect();
    let states = std::iter::successors(Some(seed), |state| {
        Some(state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407))
    });
    states.skip(1).take(count).map(|state| keys[(state >> 33) as usize % keys.len()]).collect()
}

#[test]
fn any_keys_at_any_size_leave_it_standing() {
    let sizes = [(0, 0), (1, 1), (40, 12), (41, 60), (79, 13), (120, 40), (250, 20)];
    for (seed, (name, size)) in SAMPLES.iter().flat_map(|name| sizes.map(|size| (name, size))).enumerate() {
        let mut session = Session::open(name, size);
        session.press(&random_keys(seed as u64, 60));
        assert!(!session.viewer.has_quit());
    }
}

#[test]
fn damage_is_reported_and_the_rest_stays_open() {
    let whole = sample("columns-32");
    let footer = u64::from_le_bytes(*whole.last_chunk().unwrap()) as usize;
    let mut cut = Session::of(whole[..footer - 10].to_vec(), SMALL).unwrap();
    assert_has(&cut.screen(), "This trace is cut off");
    assert_has(&cut.press("c"), "(cut off)");

    let mut flipped = whole.clone();
    flipped[footer - 10] ^= 1;
    let mut session = Session::of(flipped, SMALL).unwrap();
    assert_has(&session.press("W"), "Cannot read that part: the trace is damaged.");
    assert_has(&session.press("w"), "group 0 warp 1");
}

#[test]
fn the_help_scrolls_back_at_once_from_its_end() {
    let mut session = Session::open("sum-6", (40, 12));
    let end = session.press(&format!("?{}", "j".repeat(60)));
    assert_has(&end, "The wheel");
    assert_ne!(session.press("k"), end);
}
