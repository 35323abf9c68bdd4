//! The exact value of an assignment of the maximised variables: the sum over all the others.
//!
//! With the maximised variables fixed, the summed ones fall into independent components. Each has
//! a fixed shape, so it is compiled once into a plan, which then recomputes only what changed.

mod cutset;
mod plan;

use crate::limits::{Budget, Limited};
use crate::structure::{Graph, Order};
use crate::table::IMPOSSIBLE;
use crate::{Problem, Solution};
use plan::Plan;

/// The shapes of all sums of a problem.
#[derive(Clone, Debug)]
pub struct Shape {
    components: Vec<Component>,
    component_of: Vec<usize>,
    /// The tables with no summed variable.
    plain_tables: Vec<usize>,
    positions: Vec<usize>,
    /// The induced width among the summed variables.
    pub width: usize,
    /// The entries of all products in one evaluation, if memory were no object.
    pub entries: f64,
}

#[derive(Clone, Debug, Default)]
struct Component {
    /// In the order of elimination.
    variables: Vec<usize>,
    tables: Vec<usize>,
}

impl Shape {
    /// Finds the components, and with up to `effort` an order for each.
    pub fn new(problem: &Problem, effort: u64, seed: u64, budget: &mut Budget) -> Limited<Self> {
        let is_summed = |variable: usize| !problem.maximised[variable];
        let graph = Graph::among(problem, is_summed);
        let order = Order::find(&graph, &problem.states, &problem.maximised, effort, seed, budget)?;
        let mut components: Vec<Component> = Vec::new();
        let mut component_of = vec![usize::MAX; problem.variable_count()];
        for &variable in order.variables.iter().rev().filter(|&&variable| is_summed(variable)) {
            let of_parent = component_of.get(order.tree.parents[variable]).copied();
            component_of[variable] = of_parent.unwrap_or_else(|| {
                components.push(Component::default());
                components.len() - 1
            });
            components[component_of[variable]].variables.push(variable);
        }
        components.iter_mut().for_each(|component| component.variables.reverse());
        let mut plain_tables = Vec::new();
        for (number, table) in problem.tables.iter().enumerate() {
            match table.scope.iter().find(|&&variable| is_summed(variable)) {
                Some(&variable) => components[component_of[variable]].tables.push(number),
                None => plain_tables.push(number),
            }
        }
        let (width, entries) = (order.tree.width, order.tree.entries);
        Ok(Self {
            components,
            component_of,
            plain_tables,
            positions: order.positions,
            width,
            entries,
        })
    }

    /// Summed variables which, once fixed, leave sums of about `most_entries` in all.
    pub fn cutset(
        &self,
        problem: &Problem,
        most_entries: f64,
        budget: &mut Budget,
    ) -> Limited<Vec<usize>> {
        let mut scopes = Vec::new();
        for component in &self.components {
            scopes.extend(plan::Outline::new(problem, self, component, budget)?.scopes);
        }
        cutset::cut(&mut scopes, &problem.states, |entries| 2.0 * entries <= most_entries, budget)
    }

    /// The number of the component that holds the summed `variable`.
    pub fn component_of(&self, variable: usize) -> usize {
        self.component_of[variable]
    }
}

/// Evaluates the sums of a problem, on one thread.
#[derive(Debug)]
pub struct Sums<'a> {
    problem: &'a Problem,
    shape: &'a Shape,
    /// Compiled on first use.
    plans: Vec<Option<Plan<'a>>>,
}

impl<'a> Sums<'a> {
    /// `shape` must be that of `problem`.
    pub fn new(problem: &'a Problem, shape: &'a Shape) -> Self {
        let plans = shape.components.iter().map(|_| None).collect();
        Self { problem, shape, plans }
    }

    /// The value of `assignment`, of which only the states of maximised variables are read.
    ///
    /// A sum that is too wide for the memory is split into cases, which takes longer.
    pub fn total(&mut self, assignment: &[usize], budget: &mut Budget) -> Limited<f64> {
        let Problem { tables, states, constant, .. } = self.problem;
        let plain =
            self.shape.plain_tables.iter().map(|&table| tables[table].at(assignment, states));
        let mut total = constant + plain.sum::<f64>();
        for component in 0..self.plans.len() {
            if total > IMPOSSIBLE {
                total += self.component(component, assignment, budget)?;
            }
        }
        Ok(total)
    }

    /// `assignment` with its value.
    pub fn solution(&mut self, assignment: Vec<usize>, budget: &mut Budget) -> Limited<Solution> {
        Ok(Solution { value: self.total(&assignment, budget)?, assignment, is_exact: true })
    }

    /// The sum over one component of the tables that touch it.
    pub fn component(
        &mut self,
        component: usize,
        assignment: &[usize],
        budget: &mut Budget,
    ) -> Limited<f64> {
        let plan = match &mut self.plans[component] {
            Some(plan) => plan,
            empty => empty.insert(Plan::new(self.problem, self.shape, component, budget)?),
        };
        plan.evaluate(assignment, budget)
    }
}
