//! A tree while it grows, and its passage into storage.

use super::Fitted;
use crate::{Result, split::Rule};

#[derive(Default)]
struct Node {
    /// The rule, and the position of the left child; the right child follows it.
    split: Option<(Rule, usize)>,
    gain: f64,
    weight: f64,
    /// A leaf has none if it holds too few rows, and then takes the mean of its sibling's leaves.
    value: Option<f64>,
}

/// The root is node 0, and children come after their parent.
#[derive(Default)]
pub(super) struct Sketch {
    nodes: Vec<Node>,
}

impl Sketch {
    pub fn reset(&mut self) {
        self.nodes.clear();
        self.nodes.push(Node::default());
    }

    /// Splits a leaf, and returns its children.
    pub fn split(&mut self, node: usize, rule: Rule, gain: f64) -> [usize; 2] {
        let left = self.nodes.len();
        self.nodes[node] = Node { split: Some((rule, left)), gain, ..Node::default() };
        self.nodes.resize_with(left + 2, Node::default);
        [left, left + 1]
    }

    pub fn set_leaf(&mut self, node: usize, weight: f64, value: Option<f64>) {
        self.nodes[node] = Node { weight, value, ..Node::default() };
    }

    /// Gives every node a value, once the leaves are set. Only a left leaf may lack one.
    pub fn settle(&mut self) {
        for node in (0..self.nodes.len()).rev() {
            let Some((_, left)) = self.nodes[node].split else { continue };
            let (b, b_weight) = (self.value(left + 1), self.nodes[left + 1].weight);
            let (a, a_weight) = (*self.nodes[left].value.get_or_insert(b), self.nodes[left].weight);
            self.nodes[node].weight = a_weight + b_weight;
            self.nodes[node].value = Some(b + (a - b) * a_weight / (a_weight + b_weight));
        }
    }

    pub fn value(&self, node: usize) -> f64 {
        self.nodes[node].value.unwrap_or(0.0)
    }

    /// Moves the rules into `fitted`. The values stay readable.
    pub fn store(&mut self, fitted: &mut Fitted) -> Result<()> {
        let (mut pending, mut values) = (vec![0], Vec::with_capacity(self.nodes.len()));
        let preorder = std::iter::from_fn(|| {
            let node = &mut self.nodes[pending.pop()?];
            let Some((rule, left)) = node.split.take() else {
                values.push(node.value.unwrap_or(0.0));
                fitted.leaf_weights.push(node.weight);
                return Some(None);
            };
            pending.extend([left + 1, left]);
            fitted.gains.push(node.gain);
            Some(Some(rule))
        });
        let shape = fitted.trees.push_shape(preorder)?;
        fitted.trees.push_tree(shape, &values)
    }
}
