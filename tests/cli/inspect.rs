//! `lanesim inspect`.

use crate::folder::Folder;

#[test]
fn it_lists_what_a_file_holds() {
    let lines = [
        "inspect scale.lane -D BLOCK=96",
        "inspect reduce",
        "inspect small.ptx",
        "inspect affine.spv --spec WIDTH=lanes",
        "inspect scale.lane --json",
    ];
    insta::assert_snapshot!(Folder::new().transcript(0, lines));
}

#[test]
fn the_command_that_it_suggests_runs() {
    let folder = Folder::new();
    for input in [
        "scale.lane --lanes 5",
        "scale-v1.ron",
        "affine.spv --spec 0=8",
        "small.ptx --entry second",
        "small.ptx --entry votes",
    ] {
        let listing = folder.run(&format!("inspect {input}")).stdout;
        folder.json(0, &listing.split_once("  lanesim ").unwrap().1.replace(['\\', '\''], ""));
    }
}

#[test]
fn the_code_that_it_prints_runs_as_the_kernel_does() {
    let folder = Folder::new();
    let launch = folder.run("kernels reduce.ron").stdout.replace("BLOCK", "256").replace("100000", "999");
    let [portable, lowered] = ["--ir", "--lowered"].map(|view| {
        let code = folder.run(&format!("inspect reduce --lanes 8 {view}")).stdout;
        folder.write("shuffle.lane", &code).write("sum.ron", &launch);
        assert_eq!(folder.result(0, "run sum.ron --lanes 8"), "right: total is as expected");
        code
    });
    // Lowering has unrolled the loop over the width.
    assert!(lowered.matches("shuffle").count() > portable.matches("shuffle").count());
}
