//! Runs one copy or replication as an application would: `subset-bench copy|replicate FROM TO SPEC`.

use subset_drivers::{
    CopyOptions, Spec, connect, copy,
    replication::{ReplicateOptions, replicate},
};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [action, source, target, file] = &arguments[..] else {
        return Err("usage: subset-bench copy|replicate FROM TO SPEC".into());
    };
    let (source, target) = (connect(source)?, connect(target)?);
    let spec = Spec::from_toml(&std::fs::read_to_string(file)?, file)?;
    if action == "replicate" {
        replicate(&source, &target, &spec, &ReplicateOptions::default()).await?;
    } else {
        copy(&source, &target, &spec, &CopyOptions::new()).await?;
    }
    Ok(())
}
