//! The manual against the program: its command reference, its examples and its links.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use whydid::cli::Cli;

use crate::packaging::{commands, parsed_calls};

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|page| page.unwrap().path());
    let pages = docs.chain(["README.md", "CHANGELOG.md"].map(|name| repository().join(name)));
    let pages = pages.filter(|page| page.extension().is_some_and(|extension| extension == "md"));
    pages.map(|page| (page.clone(), fs::read_to_string(page).unwrap())).collect()
}

#[test]
fn the_command_reference_is_what_help_says() {
    let mut page = String::from(
        "# Commands\n\n<!-- Generated: INSTA_UPDATE=always cargo test --test it manual -->\n\n\
         `whydid COMMAND --help` says more, and has examples. The global options work with every command.\n",
    );
    let mut root = Cli::described();
    root.build();
    for (name, command) in commands("whydid", &root) {
        let shown_once = |option: clap::Arg| {
            let is_repeated =
                name != "whydid" && (option.is_global_set() || option.get_id() == "help");
            if is_repeated { option.hide(true) } else { option }
        };
        let layout = "{about-with-newline}\n{usage}\n\n{all-args}";
        let mut command = command.mut_args(shown_once).help_template(layout).term_width(110);
        let help = command.render_help().to_string();
        let help: Vec<_> = help.trim_end().lines().map(str::trim_end).collect();
        write!(page, "\n## {name}\n\n```text\n{}\n```\n", help.join("\n")).unwrap();
    }
    let file = repository().join("docs/commands.md");
    if std::env::var_os("INSTA_UPDATE").is_some_and(|mode| mode == "always") {
        fs::write(&file, &page).unwrap();
    }
    assert!(
        fs::read_to_string(file).unwrap() == page,
        "docs/commands.md is stale: its first lines say how to make it"
    );
}

#[test]
fn every_example_parses() {
    let mut calls = 0;
    for (_, text) in pages() {
        for block in text.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next()) {
            calls += block.replace("\\\n", "").lines().flat_map(parsed_calls).count();
        }
    }
    assert!(calls > 40, "only {calls} examples were found");
}

#[test]
fn every_link_leads_to_a_page_and_a_heading() {
    let anchor = |heading: &str| {
        let letters = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        letters.replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "")
    };
    for (page, text) in pages() {
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("https:")) {
            let (name, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if name.is_empty() { page.clone() } else { page.with_file_name(name) };
            let target =
                fs::read_to_string(target).unwrap_or_else(|_| panic!("{}: {link}", page.display()));
            let is_there = heading.is_empty()
                || target.lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            assert!(is_there, "{}: {link}", page.display());
        }
    }
}
