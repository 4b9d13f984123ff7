//! The report's graph as SVG. A large schema shows the part around its filters.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use maud::{Markup, html};
use subset_core::Choice;
use subset_executor::ReferenceReport;
use unicode_width::UnicodeWidthStr;

use super::{
    Shade, edge_label,
    layout::{Frame, Layout, Parents},
    page::{CHOICES, Page, counted, effects, number},
};

/// The most tables drawn. More would be a tangle that nobody can read.
const MOST_TABLES: usize = 30;

/// No table is added once this many arrows are drawn: the layout of a dense graph takes seconds.
const MOST_ARROWS: usize = 120;

/// The most neighbours that one table brings into the drawing, so that a hub does not fill it.
const MOST_NEIGHBOURS: usize = 7;

/// The most characters of a name in one line of a box.
const LINE_LENGTH: usize = 26;

/// The width of the page's content. The sizes here are in pixels, and match page.css.
const PAGE_WIDTH: f64 = 1200.0;
const CHARACTER_WIDTH: f64 = 7.3;
const LINE_HEIGHT: f64 = 15.0;

pub(super) fn section(page: &Page<'_>) -> Markup {
    let drawn = choose(page);
    if drawn.is_empty() {
        return html! {};
    }
    let drawing = Drawing::new(page, &drawn);
    let shades = CHOICES
        .into_iter()
        .filter(|choice| {
            drawn.iter().any(|&position| page.report.tables[position].choice == *choice)
        })
        .map(Shade::of);
    html! {
        section {
            h2 { "Graph" }
            p.hint {
                @if drawn.len() < page.report.tables.len() {
                    (drawn.len()) " of " (counted(page.report.tables.len() as u64, "table"))
                    ": the filtered ones and the largest around them; +N counts a table's other neighbours. "
                }
                "Arrows run from child to parent. Point at one for its counts; click a table to open it below."
            }
            ul.legend {
                @for shade in shades { li.(shade.class) { (shade.meaning) } }
                li.stroke.active { "brought or kept out rows" }
                li.stroke.nulled { "set to NULL" }
                li.stroke { "no effect" }
            }
            div.graph { (drawing.svg()) }
        }
    }
}

/// The positions of the tables to draw. It grows from the filtered ones, a neighbour at a time.
fn choose(page: &Page<'_>) -> BTreeSet<usize> {
    let tables = &page.report.tables;
    let claim = |position: usize, connected: bool| Claim {
        filtered: tables[position].choice == Choice::Filtered,
        has_rows: tables[position].rows > 0,
        shaped: matches!(tables[position].choice, Choice::Narrowed | Choice::Needed),
        connected,
        rows: tables[position].rows,
        references: page.links[position].len(),
        position,
    };
    let mut queue: BinaryHeap<_> =
        (0..tables.len()).map(|position| claim(position, false)).collect();
    let mut chosen = BTreeSet::new();
    let mut arrow_count = 0;
    while chosen.len() < MOST_TABLES
        && arrow_count < MOST_ARROWS
        && let Some(Claim { position, .. }) = queue.pop()
    {
        if chosen.insert(position) {
            let links = page.links[position].iter().map(|link| [link.child, link.parent]);
            let arrows: BTreeSet<_> =
                links.filter(|ends| ends.iter().all(|end| chosen.contains(end))).collect();
            arrow_count += arrows.len();
            let claims: BTreeSet<_> =
                undrawn(page, position, &chosen).map(|other| claim(other, true)).collect();
            queue.extend(claims.into_iter().rev().take(MOST_NEIGHBOURS));
        }
    }
    chosen
}

/// A table's parents and children that are not in the drawing, each once.
fn undrawn(
    page: &Page<'_>,
    position: usize,
    drawn: &BTreeSet<usize>,
) -> impl Iterator<Item = usize> + use<> {
    let neighbours = page.links[position].iter().flat_map(|link| [link.child, link.parent]);
    neighbours.filter(|other| !drawn.contains(other)).collect::<BTreeSet<_>>().into_iter()
}

/// A table's claim to be drawn. Earlier fields weigh more.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    filtered: bool,
    has_rows: bool,
    /// Whether a filter decides its rows.
    shaped: bool,
    /// Whether it is next to a table that is drawn.
    connected: bool,
    rows: u64,
    references: usize,
    position: usize,
}

struct Drawing<'a> {
    page: &'a Page<'a>,
    /// The lines of each box, by table: its name, and last its count.
    boxes: BTreeMap<usize, Vec<String>>,
    /// The references that each arrow stands for, by child and parent.
    arrows: BTreeMap<(usize, usize), Vec<&'a ReferenceReport>>,
}

impl<'a> Drawing<'a> {
    fn new(page: &'a Page<'a>, drawn: &BTreeSet<usize>) -> Self {
        let mut drawing = Self { page, boxes: BTreeMap::new(), arrows: BTreeMap::new() };
        for &position in drawn {
            let table = &page.report.tables[position];
            let mut lines = wrap(&table.table.name);
            let schema = table.table.schema.as_ref().filter(|_| page.several_schemas);
            let schema = schema.map(|schema| format!("{schema} · ")).unwrap_or_default();
            let more = match undrawn(page, position, drawn).count() {
                0 => String::new(),
                count => format!(" · +{count}"),
            };
            lines.push(schema + &counted(table.rows, "row") + &more);
            drawing.boxes.insert(position, lines);
            for link in page.links[position]
                .iter()
                .filter(|link| link.child == position && drawn.contains(&link.parent))
            {
                drawing.arrows.entry((link.child, link.parent)).or_default().push(link.report);
            }
        }
        drawing
    }

    fn lay_out(&self, parents: Parents) -> Layout {
        let size = |lines: &[String]| {
            let widest = lines.iter().map(|line| line.width()).max().unwrap_or(0);
            (widest as f64 * CHARACTER_WIDTH + 16.0, lines.len() as f64 * LINE_HEIGHT + 10.0)
        };
        let sizes = self.boxes.iter().map(|(&position, lines)| (position, size(lines))).collect();
        Layout::new(&sizes, self.arrows.keys().copied(), parents)
    }

    fn svg(&self) -> Markup {
        // Parents go on top if that fits the page, or else on the left if that is narrower.
        let mut layout = self.lay_out(Parents::Above);
        if layout.size().0 > PAGE_WIDTH {
            layout = std::cmp::min_by_key(layout, self.lay_out(Parents::Left), |layout| {
                layout.size().0 as u64
            });
        }
        let (width, height) = layout.size();
        // It may shrink a little to fit. Past that it scrolls, so that its text stays readable.
        let bounds = format!("max-width:{width:.0}px;min-width:{:.0}px", width * 0.7);
        // Arrows that had an effect go on top.
        let mut arrows: Vec<_> = self.arrows.iter().collect();
        arrows.sort_by_key(|(_, reports)| had_effect(reports));
        html! {
            svg viewBox=(format!("0 0 {width:.0} {height:.0}")) style=(bounds) {
                marker #head viewBox="0 0 10 10" refX="9" refY="5" markerWidth="9" markerHeight="9" markerUnits="userSpaceOnUse" orient="auto" {
                    path d="M0 0L10 5L0 10z" {}
                }
                @for (&ends, reports) in arrows { (self.arrow(&layout, ends, reports).unwrap_or_default()) }
                @for (&position, lines) in &self.boxes { (self.table_box(&layout, position, lines).unwrap_or_default()) }
            }
        }
    }

    fn table_box(&self, layout: &Layout, position: usize, lines: &[String]) -> Option<Markup> {
        let table = &self.page.report.tables[position];
        let Frame { x, y, width, height } = layout.frame(position)?;
        let baseline =
            |line: usize| y + (line as f64 - lines.len() as f64 / 2.0 + 0.76) * LINE_HEIGHT;
        Some(html! {
            a.(Shade::of(table.choice).class) href={ "#table-" (position) } {
                title { (table.table) ": " (number(table.rows)) "\n" (table.reason) }
                rect x=((x - width / 2.0).round()) y=((y - height / 2.0).round()) width=(width.round()) height=(height) rx="6" {}
                @for (index, line) in lines.iter().enumerate() {
                    text.count[index + 1 == lines.len()] x=(x.round()) y=(baseline(index).round()) { (line) }
                }
            }
        })
    }

    fn arrow(
        &self,
        layout: &Layout,
        (child, parent): (usize, usize),
        reports: &[&ReferenceReport],
    ) -> Option<Markup> {
        let path = layout.path(child, parent)?;
        let nulled = reports.iter().any(|report| report.nulled > 0);
        let tables = &self.page.report.tables;
        Some(html! {
            g.arrow.active[had_effect(reports)].nulled[nulled] {
                title {
                    (tables[child].table) " → " (tables[parent].table)
                    @for report in reports {
                        "\nby " (edge_label(&report.reference))
                        @for effect in effects(report) { "; " (effect) }
                    }
                }
                path.reach d=(path) {}
                path d=(path) marker-end="url(#head)" {}
            }
        })
    }
}

fn had_effect(reports: &[&ReferenceReport]) -> bool {
    reports.iter().any(|report| !effects(report).is_empty())
}

/// A name in lines, broken after an underscore or a space where it has one.
fn wrap(name: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in name.split_inclusive(['_', ' ']) {
        let characters: Vec<_> = word.chars().collect();
        let pieces = characters.len().div_ceil(LINE_LENGTH);
        for piece in characters.chunks(characters.len().div_ceil(pieces)) {
            match lines.last_mut() {
                Some(line) if line.chars().count() + piece.len() <= LINE_LENGTH => {
                    line.extend(piece)
                }
                _ => lines.push(String::from_iter(piece)),
            }
        }
    }
    lines
}
