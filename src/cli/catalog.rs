//! `lanesim kernels` and `lanesim targets`.

use crate::error::Result;
use crate::kernel::built_in;
use crate::text::table;

pub(super) fn kernels(name: Option<&str>) -> Result<String> {
    let Some(name) = name else {
        let rows = built_in::ALL.iter().map(|kernel| [kernel.name.to_owned(), kernel.summary().to_owned()]);
        return Ok(table("", rows) + "\nnext: lanesim run NAME runs one; lanesim kernels NAME prints it\n");
    };
    Ok(match name.strip_suffix(".ron") {
        Some(name) => built_in::find(name)?.launch.to_owned(),
        None => built_in::find(name.trim_end_matches(".lane"))?.source.to_owned(),
    })
}

pub(super) fn targets(name: Option<&str>) -> Result<String> {
    if let Some(name) = name {
        return Ok(lanesim_configs::built_in(name.trim_end_matches(".ron"))?.source().to_owned());
    }
    let mut rows = vec![["name", "lanes", "cycles", "machine"].map(String::from)];
    for name in lanesim_configs::built_in_names() {
        let target = lanesim_configs::built_in(name)?;
        let trust = if target.validation.is_some() { "validated" } else { "estimate" };
        rows.push([name.to_owned(), target.widths_text(), trust.to_owned(), target.summary]);
    }
    Ok(table("", rows)
        + "\nnext: lanesim run reduce --target NAME uses one; lanesim targets NAME prints it\n")
}
