//! Why a trace cannot be read.

use std::{fmt, io};

use crate::VERSION;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    Io(io::Error),
    NotATrace,
    /// It is in a version of the format that this build does not know.
    Version(u16),
    /// Bytes are missing, fail their checksum, or make no sense.
    Damaged,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Io(error) => error.fmt(f),
            Error::NotATrace => f.write_str("it is not a lanesim trace"),
            Error::Version(version) => {
                write!(f, "it is in version {version} of the trace format, and this lanesim reads {VERSION}")
            }
            Error::Damaged => f.write_str("the trace is damaged"),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof { Error::Damaged } else { Error::Io(error) }
    }
}

pub(crate) fn ensure(sound: bool) -> Result<()> {
    if sound { Ok(()) } else { Err(Error::Damaged) }
}
