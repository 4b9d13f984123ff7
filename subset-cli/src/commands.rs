//! Each subcommand: one call to the library, and its outcome printed.

use std::{fs, path::Path};

use clap::CommandFactory;
use subset_drivers::{
    CopyOptions, Spec, connect, picture,
    replication::{self, ReplicateOptions},
    verification,
};

use crate::{
    arguments::{
        Command, CopyArguments, GenerateArguments, GraphFormat, PlanArguments, ReplicateArguments,
        SchemaArguments, VerifyArguments,
    },
    demo,
    failure::Failure,
    interrupt::Interrupt,
    output::{print, print_json},
    progress::ProgressLine,
    secrets,
    selection::read_spec,
    text,
};

pub async fn run(command: Command, interrupt: &Interrupt) -> Result<(), Failure> {
    match command {
        Command::Copy(arguments) => copy(arguments, interrupt).await,
        Command::Plan(arguments) => plan(arguments, interrupt).await,
        Command::Replicate(arguments) => replicate(arguments, interrupt).await,
        Command::Generate(arguments) => generate(arguments, interrupt).await,
        Command::Verify(arguments) => verify(arguments, interrupt).await,
        Command::Schema(arguments) => schema(arguments, interrupt).await,
        Command::Demo { folder } => demo::run(folder.as_deref(), interrupt).await,
        Command::Completions { shell } => {
            // The generator panics on a closed pipe, so it writes to memory.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "subset", &mut script);
            print(&String::from_utf8_lossy(&script))
        }
        Command::SpecSchema => print_json(&schemars::schema_for!(Spec)),
    }
}

async fn copy(arguments: CopyArguments, interrupt: &Interrupt) -> Result<(), Failure> {
    let mut spec = arguments.selection.to_spec()?;
    spec.triggers = arguments.triggers.map_or(spec.triggers, Into::into);
    let source = connect(&arguments.from)?;
    let target = arguments.to.as_deref().map(connect).transpose()?;
    if let Some(path) = &arguments.report {
        check_page_path(path)?;
    }

    let line = ProgressLine::start("connecting");
    let mut options = CopyOptions::new()
        .existing(arguments.existing.into())
        .on_progress(line.listener())
        .cancel_on(interrupt.requested());
    options.dry_run = arguments.dry_run;
    options.rebuild = arguments.rebuild;
    options.allow_clone = arguments.allow_clone;
    options.explain = arguments.report.is_some();
    let report = match &target {
        Some(target) => subset_drivers::copy(&source, target, &spec, &options).await?,
        None => subset_drivers::count(&source, &spec, &options).await?,
    };
    drop(line);

    if arguments.json { print_json(&report) } else { print(&text::report(&report)) }?;
    let Some(path) = &arguments.report else { return Ok(()) };
    let route: Vec<_> = [&source].into_iter().chain(&target).map(|end| end.describe()).collect();
    fs::write(path, picture::html(&report, &route.join(" → "))).map_err(|error| {
        Failure::Run(format!(
            "the run succeeded, but {} cannot be written: {error}",
            secrets::shown(path)
        ))
    })
}

/// Refuses, before the run, a path that cannot be written or that may be some other file.
fn check_page_path(path: &Path) -> Result<(), Failure> {
    let refuse =
        |problem: String| Failure::Usage(format!("--report {}: {problem}", secrets::shown(path)));
    let extension = path.extension().unwrap_or_default();
    if !["html", "htm"].iter().any(|known| extension.eq_ignore_ascii_case(known)) {
        return Err(refuse("the name must end in .html".to_owned()));
    }
    let probe = match path.exists() {
        true => fs::OpenOptions::new().append(true).open(path).map(drop),
        false => fs::File::create_new(path).and_then(|_| fs::remove_file(path)),
    };
    probe.map_err(|error| refuse(format!("cannot write it: {error}")))
}

async fn plan(arguments: PlanArguments, interrupt: &Interrupt) -> Result<(), Failure> {
    let spec = arguments.selection.to_spec()?;
    let source = connect(&arguments.from)?;
    let plan = wait("planning", subset_drivers::plan(&source, &spec), interrupt).await?;
    match arguments.graph {
        Some(GraphFormat::Mermaid) => print(&picture::mermaid(&plan)),
        Some(GraphFormat::Dot) => print(&picture::dot(&plan)),
        None if arguments.json => print_json(&plan),
        None => print(&text::plan(&plan)),
    }
}

async fn replicate(arguments: ReplicateArguments, interrupt: &Interrupt) -> Result<(), Failure> {
    let mut spec = read_spec(arguments.spec.as_deref())?;
    spec.skip_violations |= arguments.skip_violations;
    let (source, target) = (connect(&arguments.from)?, connect(&arguments.to)?);

    let line = ProgressLine::start("connecting");
    let mut options =
        ReplicateOptions::new().on_progress(line.listener()).cancel_on(interrupt.requested());
    options.dry_run = arguments.dry_run;
    options.shown_rows = arguments.shown_rows.unwrap_or(options.shown_rows);
    options.mapping = arguments.mapping;
    options.allow_clone = arguments.allow_clone;
    let report = replication::replicate(&source, &target, &spec, &options).await?;
    drop(line);

    if arguments.json { print_json(&report) } else { print(&text::replication(&report)) }
}

async fn generate(arguments: GenerateArguments, interrupt: &Interrupt) -> Result<(), Failure> {
    let mut spec = read_spec(arguments.spec.as_deref())?;
    spec.seed = arguments.seed.unwrap_or(spec.seed);
    spec.triggers = arguments.triggers.map_or(spec.triggers, Into::into);
    let target = connect(&arguments.to)?;

    let line = ProgressLine::start("connecting");
    let options = CopyOptions::new()
        .existing(arguments.existing.into())
        .on_progress(line.listener())
        .cancel_on(interrupt.requested());
    let report = subset_drivers::generate(&target, arguments.rows, &spec, &options).await?;
    drop(line);

    if arguments.json { print_json(&report) } else { print(&text::generation(&report)) }
}

async fn verify(arguments: VerifyArguments, interrupt: &Interrupt) -> Result<(), Failure> {
    let spec = read_spec(arguments.spec.as_deref())?;
    let database = connect(&arguments.url)?;
    let found = wait("checking", verification::verify(&database, &spec), interrupt).await?;
    if arguments.json { print_json(&found) } else { print(&text::verification(&found)) }?;
    if found.is_sound() {
        return Ok(());
    }
    Err(Failure::Run(format!("{} failed the check", database.describe())))
}

async fn schema(arguments: SchemaArguments, interrupt: &Interrupt) -> Result<(), Failure> {
    let spec = read_spec(arguments.spec.as_deref())?;
    let database = connect(&arguments.url)?;
    let schema = wait("reading the schema", subset_drivers::schema(&database), interrupt).await?;
    if arguments.suggest {
        let found = wait("sampling", verification::suggest(&database, &spec), interrupt).await?;
        let masks = subset_drivers::mask::suggest(&schema, &spec)?;
        return print(&(subset_drivers::suggest::to_toml(&found)? + &text::masks(&masks)?));
    }
    let schema = schema.with_spec(&spec)?;
    if arguments.json { print_json(&schema) } else { print(&text::schema(&schema)) }
}

/// Waits for work that only reads.
async fn wait<T>(
    doing: &'static str,
    work: impl Future<Output = subset_drivers::Result<T>>,
    interrupt: &Interrupt,
) -> Result<T, Failure> {
    let _line = ProgressLine::start(doing);
    interrupt.unless_requested(work).await
}
