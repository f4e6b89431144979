//! The table and the other forms, mostly of a frozen results file, which no change of the model moves.

use super::{edit, read, sums};
use crate::folder::Folder;

const FROZEN: &str = "compare --merge results-v1.jsonl";

#[test]
fn a_results_file_of_version_1_prints_in_every_form() {
    let forms = ["", " --markdown -", " --csv -", " --svg -", " --svg - --along BLOCK"];
    insta::assert_snapshot!(Folder::new().transcript(1, forms.map(|flags| format!("{FROZEN}{flags}"))));
}

#[test]
fn a_damaged_results_file_is_refused() {
    let folder = Folder::new();
    edit(&folder, "results-v1.jsonl", "costs\":{", "costs");
    assert!(folder.transcript(2, [FROZEN]).contains("is damaged"));
}

#[test]
fn the_table_fits_80_columns_however_long_its_names() {
    let folder = sums();
    let many = "--lanes 8,16 --subgroup native,split:4 -D BLOCK=64,128 --set l2.latency_cycles=100,200";
    for name in ["a", "a-name-of-some-length", &"long-".repeat(12)] {
        folder.write(&format!("{name}.ron"), read(&folder, "lazy.ron"));
        for flags in ["", "--lanes 8,16 -D BLOCK=64,128", many] {
            let line =
                format!("compare {name}.ron dpp.ron --target arc-a770 -D COUNT=128 --group none {flags}");
            let table = folder.run(&line).stdout;
            assert!(table.contains(name) && table.lines().all(|line| line.len() <= 80), "{line}\n{table}");
        }
    }
}

#[test]
fn a_name_is_never_taken_for_a_formula_or_for_markup() {
    let folder = Folder::new();
    edit(&folder, "results-v1.jsonl", "reduce.ron", r#"=a,\"b\"|<i>&\u001b"#);
    let printed = |form: &str| folder.run(&format!("{FROZEN} --{form} -")).stdout;
    assert!(printed("csv").contains("\n\"'=a,\"\"b\"\"|<i>&\u{fffd}\",vega64,"));
    assert!(printed("markdown").contains("| =a,\"b\"\\|\\<i\\>\\&\u{fffd} |"));
    assert!(printed("svg").contains("=a,&quot;b&quot;|&lt;i&gt;&amp;\u{fffd}"));
}
