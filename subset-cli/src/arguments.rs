//! The command line. Doc comments here are the text of `--help`.

use std::path::PathBuf;

use clap::{Args, Parser, ValueEnum, ValueHint};
use subset_drivers::{Existing, Mode, Triggers};

const OVERVIEW: &str = "\
Examples:
  subset demo
  subset copy --from postgres://prod/shop --to sqlite:shop.db --where 'customers: id <= 10'

URLs:
  postgres://USER@HOST/DATABASE     sqlite:PATH
  mysql://USER@HOST/DATABASE        archive:FOLDER
  sqlserver://USER@HOST/DATABASE    s3://BUCKET/PREFIX
  sql:FILE?dialect=ENGINE (a SQL script, as a target)

Exit status: 0 on success, 1 if a run or a check fails, 2 for a wrong call or spec.";

const COPY: &str = "\
Examples:
  Ten customers and their rows, with the tables above them whole:
    subset copy --from postgres://prod/shop --to postgres:///dev --where 'customers: id <= 10'
  One customer, all that is theirs, and only what that needs:
    subset copy --from mysql://prod/shop --to sqlite:shop.db --mode related \\
        --where \"customers: email = 'jane@example.com'\"
  See the subset first:
    subset copy --from sqlite:shop.db --spec subset.toml --dry-run --report subset.html

The secret of a spec's masks comes from SUBSET_MASK_KEY. Without it, each run draws its own.";

const PLAN: &str = "\
Examples:
  subset plan --from sqlite:shop.db --where 'customers: id <= 10'
  subset plan --from sqlite:shop.db --spec subset.toml --graph dot | dot -Tsvg > plan.svg";

const REPLICATE: &str = "\
Examples:
  See what a merge would change, then do it:
    subset replicate --from archive:fixtures --to postgres:///dev --spec merge.toml --dry-run
    subset replicate --from archive:fixtures --to postgres:///dev --spec merge.toml
  A merge.toml that finds albums by title and brings them up to date:
    [replicate.albums]
    key = [\"title\"]
    update = true";

const GENERATE: &str = "\
Examples:
  subset generate --to postgres:///dev --rows 100
  subset generate --to sqlite:shop.db --rows 100 --seed 7 --spec rows.toml
  A rows.toml that gives one table its own size and values:
    [generate.orders]
    rows = 5000
    values = { status = [\"new\", \"paid\"], total = { min = 5, max = 500 } }";

const VERIFY: &str = "\
Examples:
  subset verify postgres:///dev
  subset verify sqlite:shop.db --spec subset.toml";

const SCHEMA: &str = "\
Examples:
  subset schema sqlite:shop.db
  subset schema postgres://prod/shop --json > schema.json
  subset schema postgres://prod/shop --suggest > subset.toml";

const COMPLETIONS: &str = "\
Examples:
  subset completions bash > ~/.local/share/bash-completion/completions/subset
  subset completions fish > ~/.config/fish/completions/subset.fish";

const SPEC_SCHEMA: &str = "\
Examples:
  subset spec-schema > subset.schema.json

Editors that use Taplo or Tombi then check a spec whose first line is
  #:schema ./subset.schema.json";

/// Copy a small, referentially intact slice of a relational database
#[derive(Parser)]
#[command(name = "subset", version, after_help = OVERVIEW)]
pub enum Command {
    /// Copy the chosen rows to another database or an archive
    #[command(after_help = COPY)]
    Copy(CopyArguments),
    /// Print each table's SQL, the reason for it and the load order, without reading rows
    #[command(after_help = PLAN)]
    Plan(PlanArguments),
    /// Merge rows into a database that has its own, giving them new keys where needed
    #[command(after_help = REPLICATE)]
    Replicate(ReplicateArguments),
    /// Fill a database's existing tables with synthetic rows
    #[command(after_help = GENERATE)]
    Generate(GenerateArguments),
    /// Check a database for dangling references and for counters that lag their column
    #[command(after_help = VERIFY)]
    Verify(VerifyArguments),
    /// Print a database's tables and references, or suggest masks and undeclared references
    #[command(after_help = SCHEMA)]
    Schema(SchemaArguments),
    /// Make a small SQLite shop, subset it and show the result
    Demo {
        /// Keep the two databases in this folder
        #[arg(value_hint = ValueHint::DirPath)]
        folder: Option<PathBuf>,
    },
    /// Print the completion script of a shell
    #[command(after_help = COMPLETIONS)]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the JSON Schema of spec files
    #[command(after_help = SPEC_SCHEMA)]
    SpecSchema,
}

#[derive(Args)]
pub struct CopyArguments {
    /// The source, which is only read
    #[arg(long, value_name = "URL")]
    pub from: String,
    /// The target; tables that it lacks are created. A dry run needs none
    #[arg(long, value_name = "URL", required_unless_present = "dry_run")]
    pub to: Option<String>,
    /// What to do if a table of the target has rows
    #[arg(long, value_name = "CHOICE", default_value = "fail")]
    pub existing: ExistingChoice,
    /// What to do about the target's triggers [default: hold-off]
    #[arg(long, value_name = "CHOICE")]
    pub triggers: Option<TriggersChoice>,
    /// Count the rows and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Drop the indexes and foreign keys of empty tables and rebuild them after the load
    #[arg(long)]
    pub rebuild: bool,
    /// Accept a target that is a physical clone of the source
    #[arg(long)]
    pub allow_clone: bool,
    /// Also write a page with the graph, the counts and the SQL
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub selection: Selection,
}

#[derive(Args)]
pub struct PlanArguments {
    /// The source
    #[arg(long, value_name = "URL")]
    pub from: String,
    /// Print the plan as JSON
    #[arg(long)]
    pub json: bool,
    /// Print the reference graph instead
    #[arg(long, value_name = "FORMAT", conflicts_with = "json")]
    pub graph: Option<GraphFormat>,
    #[command(flatten)]
    pub selection: Selection,
}

#[derive(Args)]
pub struct ReplicateArguments {
    /// The archive or database to take rows from
    #[arg(long, value_name = "URL")]
    pub from: String,
    /// The database to merge them into
    #[arg(long, value_name = "URL")]
    pub to: String,
    /// A TOML spec, whose [replicate] tables say how rows are found and updated
    #[arg(long, value_name = "FILE")]
    pub spec: Option<PathBuf>,
    /// Skip rows whose required parent is missing, rather than fail
    #[arg(long)]
    pub skip_violations: bool,
    /// Count and show the changes, and make none
    #[arg(long)]
    pub dry_run: bool,
    /// How many changes of each sort a dry run shows for each table [default: 20]
    #[arg(long, value_name = "N", requires = "dry_run")]
    pub shown_rows: Option<usize>,
    /// Accept a target that is a physical clone of the source
    #[arg(long)]
    pub allow_clone: bool,
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
    /// Add each row's old and new key to the JSON
    #[arg(long, requires = "json")]
    pub mapping: bool,
}

#[derive(Args)]
pub struct GenerateArguments {
    /// The database whose tables to fill
    #[arg(long, value_name = "URL")]
    pub to: String,
    /// The rows for each table, unless the spec gives its own number
    #[arg(long, value_name = "N")]
    pub rows: u64,
    /// The same seed gives the same rows [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// A TOML spec, whose [generate] tables give numbers of rows and values of columns
    #[arg(long, value_name = "FILE")]
    pub spec: Option<PathBuf>,
    /// What to do if a table has rows
    #[arg(long, value_name = "CHOICE", default_value = "fail")]
    pub existing: ExistingChoice,
    /// What to do about the database's triggers [default: hold-off]
    #[arg(long, value_name = "CHOICE")]
    pub triggers: Option<TriggersChoice>,
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct VerifyArguments {
    /// The database, which is only read
    pub url: String,
    /// Also check the references that this spec declares
    #[arg(long, value_name = "FILE")]
    pub spec: Option<PathBuf>,
    /// Print the findings as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct SchemaArguments {
    /// The database, which is only read
    pub url: String,
    /// Add the keys and references that this spec declares
    #[arg(long, value_name = "FILE")]
    pub spec: Option<PathBuf>,
    /// Print the schema as JSON
    #[arg(long)]
    pub json: bool,
    /// Print a spec of masks that names suggest, and of undeclared references that a sample confirms
    #[arg(long, conflicts_with = "json")]
    pub suggest: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Choosing rows")]
pub struct Selection {
    /// Filter a table by a SQL predicate; give it once for each filter
    #[arg(long = "where", value_name = "'TABLE: PREDICATE'")]
    pub filters: Vec<String>,
    /// How filters spread to other tables [default: top-down]
    #[arg(long)]
    pub mode: Option<ModeChoice>,
    /// A TOML spec; --where adds to it, and other options override it
    #[arg(long, value_name = "FILE")]
    pub spec: Option<PathBuf>,
    /// Skip rows whose required parent is missing, rather than fail
    #[arg(long)]
    pub skip_violations: bool,
    /// Stop, with the target unchanged, if the subset has more rows than this
    #[arg(long, value_name = "N")]
    pub max_rows: Option<u64>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum GraphFormat {
    Mermaid,
    Dot,
}

/// Declares the choices of an option, which are those of a library's enum.
macro_rules! choices {
    ($name:ident => $library:ident { $($(#[$help:meta])* $variant:ident,)* }) => {
        #[derive(Clone, Copy, ValueEnum)]
        pub enum $name {
            $($(#[$help])* $variant,)*
        }

        impl From<$name> for $library {
            fn from(choice: $name) -> Self {
                match choice {
                    $($name::$variant => Self::$variant,)*
                }
            }
        }
    };
}

choices!(ModeChoice => Mode {
    /// A filter narrows every table below it; other tables come whole
    TopDown,
    /// The filtered rows, all that belongs to them, and only what those refer to
    Related,
    /// Each filter applies to its own table; other tables come whole
    Independent,
});

choices!(ExistingChoice => Existing {
    /// Stop before any write
    Fail,
    /// Empty the run's tables first, and no others
    Replace,
    /// Add the rows whose primary key is new
    Skip,
    /// Add the new rows, and give the others the source's values
    Update,
});

choices!(TriggersChoice => Triggers {
    /// Keep them from firing, or stop before any write
    HoldOff,
    /// Let them fire
    Fire,
});
