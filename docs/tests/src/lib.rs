//! Makes the manual's Rust blocks doctests, and reads its TOML blocks as specs.
//!
//! rustdoc takes a block with no language for Rust, so mark other text as `text`.

macro_rules! pages_with_rust {
    ($($module:ident: $path:literal,)*) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../../", $path))]
            mod $module {}
        )*
        #[cfg(test)]
        const PAGES_WITH_RUST: &[&str] = &[$($path),*];
    };
}

pages_with_rust! {
    readme: "README.md",
    library: "docs/library.md",
    masks: "docs/masks.md",
    postgres: "docs/postgres.md",
    replicator: "docs/replicator.md",
    sqlite: "docs/sqlite.md",
    testing: "docs/testing.md",
    writing_a_driver: "docs/writing-a-driver.md",
}

#[cfg(test)]
mod tests {
    use std::fs;

    use subset_core::Spec;

    /// Each page's path from the root of the repository, and its text.
    fn pages() -> impl Iterator<Item = (String, String)> {
        let names = fs::read_dir("..").unwrap().map(|entry| entry.unwrap().file_name());
        let paths = names.map(|name| format!("docs/{}", name.display()));
        paths.filter(|path| path.ends_with(".md")).chain(["README.md".to_owned()]).map(|path| {
            let text = fs::read_to_string(format!("../../{path}")).unwrap();
            (path, text)
        })
    }

    #[test]
    fn every_page_with_rust_is_listed() {
        for (path, _) in pages().filter(|(_, text)| text.contains("```rust")) {
            assert!(super::PAGES_WITH_RUST.contains(&&*path), "add {path} to pages_with_rust!");
        }
    }

    #[test]
    fn every_spec_parses() {
        let mut specs = 0;
        for (path, text) in pages() {
            let blocks =
                text.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next());
            for block in blocks.filter(|block| !block.contains("dependencies]")) {
                Spec::from_toml(block, &path).unwrap_or_else(|error| panic!("{error}\n{block}"));
                specs += 1;
            }
        }
        assert!(specs > 0);
    }
}
