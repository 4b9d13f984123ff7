//! Where the boxes and arrows of a graph go. dagre ranks and orders the boxes; the arrows are routed
//! here, so that they bend only between ranks and never pass behind a box.

use std::collections::BTreeMap;

use dagre::{EdgeLabel, GraphLabel, LayoutOptions, NodeLabel, RankDir, graph::Graph};

/// Where parents go.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Parents {
    Above,
    Left,
}

/// A box, by its centre.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub(super) x: f64,
    pub(super) y: f64,
    pub(super) width: f64,
    pub(super) height: f64,
}

pub(super) struct Layout {
    graph: Graph<NodeLabel, EdgeLabel>,
    parents: Parents,
    /// The size of every box in the direction of the arrows.
    depth: f64,
}

impl Layout {
    /// Lays out boxes of at least these widths and heights, and arrows from child to parent.
    pub(super) fn new(
        sizes: &BTreeMap<usize, (f64, f64)>,
        arrows: impl Iterator<Item = (usize, usize)>,
        parents: Parents,
    ) -> Self {
        let (rankdir, nodesep, ranksep) = match parents {
            Parents::Above => (RankDir::BT, 24.0, 52.0),
            Parents::Left => (RankDir::RL, 14.0, 64.0),
        };
        let depth = sizes.values().map(|&size| parents.turn(size).1).fold(0.0, f64::max);
        let mut graph = Graph::new();
        for (key, &size) in sizes {
            let (width, height) = parents.turn((parents.turn(size).0, depth));
            graph.set_node(
                key.to_string(),
                Some(NodeLabel { width, height, ..NodeLabel::default() }),
            );
        }
        for (child, parent) in arrows.filter(|(child, parent)| child != parent) {
            graph.set_edge(child.to_string(), parent.to_string(), Some(EdgeLabel::default()), None);
        }
        let options = LayoutOptions {
            rankdir,
            nodesep,
            ranksep,
            edgesep: 6.0,
            marginx: 24.0,
            marginy: 20.0,
            ..LayoutOptions::default()
        };
        dagre::layout(&mut graph, Some(options));
        Self { graph, parents, depth }
    }

    /// The width and height of the whole.
    pub(super) fn size(&self) -> (f64, f64) {
        self.graph
            .graph_label::<GraphLabel>()
            .map_or((0.0, 0.0), |label| (label.width, label.height))
    }

    pub(super) fn frame(&self, key: usize) -> Option<Frame> {
        let node = self.graph.node(&key.to_string())?;
        Some(Frame { x: node.x?, y: node.y?, width: node.width, height: node.height })
    }

    /// An arrow, as the data of an SVG path.
    pub(super) fn path(&self, child: usize, parent: usize) -> Option<String> {
        let (start, end) = (self.frame(child)?, self.frame(parent)?);
        if child == parent {
            let (right, top) = (start.x + start.width / 2.0, start.y - start.height / 2.0);
            return Some(format!("M{right:.0} {:.0}c20 0 4 -32 -14 -14", top + 14.0));
        }
        // Each stop is the middle of a rank, as (across, along). dagre's points alternate between
        // ranks and the gaps that separate them.
        let points = &self.graph.edge(&child.to_string(), &parent.to_string(), None)?.points;
        let passed = points.get(..points.len().checked_sub(1)?)?.iter().step_by(2).skip(1);
        let mut stops: Vec<_> = [(start.x, start.y)]
            .into_iter()
            .chain(passed.map(|point| (point.x, point.y)))
            .chain([(end.x, end.y)])
            .map(|stop| self.parents.turn(stop))
            .collect();
        let last = stops.len() - 1;
        let half = (self.depth / 2.0).copysign(stops[last].1 - stops[0].1);
        // Ends lean toward the next stop, and to one side, so that those on one box stay apart.
        let lean = |frame: Frame, from: usize, toward: usize| {
            let room = self.parents.turn((frame.width, frame.height)).0 / 2.0 - 8.0;
            ((stops[toward].0 - stops[from].0) / 300.0).tanh() * room
                + if half > 0.0 { 7.0 } else { 0.0 }
        };
        let leans = (lean(start, 0, 1), lean(end, last, last - 1));
        stops[0].0 += leans.0;
        stops[last].0 += leans.1;

        let point = |across: f64, along: f64| {
            let (x, y) = self.parents.turn((across, along));
            format!("{x:.0} {y:.0}")
        };
        let gaps = stops.windows(2).map(|pair| {
            let ((from, leaves), (to, arrives)) = (pair[0], pair[1]);
            let middle = leaves.midpoint(arrives);
            let curve = [point(from, middle), point(to, middle), point(to, arrives - half)];
            format!("{}C{}", point(from, leaves + half), curve.join(" "))
        });
        Some(format!("M{}", gaps.collect::<Vec<_>>().join("L")))
    }
}

impl Parents {
    /// Turns (x, y) into (across the arrows, along them), and back.
    fn turn(self, (first, second): (f64, f64)) -> (f64, f64) {
        if self == Self::Above { (first, second) } else { (second, first) }
    }
}
