//! `lanesim kernels`.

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
