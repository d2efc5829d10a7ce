//! `tapfirst completions` and `tapfirst man-pages`: the help, as shells and `man` read it.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;
use jiff::{Timestamp, civil::Date, tz::TimeZone};

use crate::Arguments;

/// The sections of the main page that `--help` has no place for.
const MAIN_PAGE_END: &str = include_str!("../../data/tapfirst.1.roff");

#[derive(clap::Args)]
#[command(after_help = "The .deb installs them. Otherwise, for Bash, add to ~/.bashrc:\n  \
                        source <(tapfirst completions bash)")]
pub struct Completions {
    /// The shell that will read it
    shell: Shell,
}

#[derive(clap::Args)]
pub struct ManPages {
    /// A man1 folder, such as ~/.local/share/man/man1
    folder: PathBuf,
    /// The date at the foot of each page; today unless given
    #[arg(long)]
    date: Option<Date>,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "tapfirst", &mut script);
        Ok(io::stdout().write_all(&script)?)
    }
}

impl ManPages {
    pub fn run(self) -> Result<()> {
        let date =
            self.date.unwrap_or_else(|| TimeZone::system().to_datetime(Timestamp::now()).date()).to_string();
        let mut command = Arguments::command().disable_help_subcommand(true);
        command.build();
        fs::create_dir_all(&self.folder)
            .and_then(|()| write_pages(&command, MAIN_PAGE_END, &date, &self.folder))
            .with_context(|| format!("cannot write to {}; choose another folder", self.folder.display()))
    }
}

fn write_pages(command: &clap::Command, end: &str, date: &str, folder: &Path) -> io::Result<()> {
    let source = concat!("tapfirst ", env!("CARGO_PKG_VERSION"));
    let (man, mut page) = (Man::new(command.clone()).date(date).source(source), Vec::new());
    man.render(&mut page)?;
    page.extend(end.as_bytes());
    fs::write(folder.join(man.get_filename()), page)?;
    let mut shown = command.get_subcommands().filter(|inner| !inner.is_hide_set());
    shown.try_for_each(|inner| write_pages(inner, ".SH \"SEE ALSO\"\n.BR tapfirst (1)\n", date, folder))
}
