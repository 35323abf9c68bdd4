//! A problem as a tree of independent parts, each with its own best solution and upper bound.
//!
//! A part is worked on in rounds of growing effort. When a round deletes enough states, the part
//! is reduced and split into new parts. Reductions keep the optimum, so bounds add up exactly.

use super::open::Open;
use super::restriction::Restriction;
use super::run::{Bounds, Run};
use crate::limits::{Halt, Limited};
use crate::presolve::{self, Reducer, Trail};
use crate::search::TIE;
use crate::table::IMPOSSIBLE;
use crate::{Problem, Solution};

/// The best solution of a problem so far, and how much better another could be.
#[derive(Clone, Debug)]
pub(super) struct Standing {
    pub best: Option<Solution>,
    /// Holds for every solution above the floor.
    pub upper: f64,
    /// At or below this, the whole cannot exceed [`crate::limits::Stop::floor`].
    pub floor: f64,
}

impl Standing {
    /// What one look at each table says.
    pub fn of(problem: &Problem) -> Self {
        Self { best: None, upper: problem.loose_bound(), floor: IMPOSSIBLE }
    }

    pub fn assignment(&self) -> Option<&[usize]> {
        self.best.as_ref().map(|best| &best.assignment[..])
    }

    /// Takes in the caller's floor as it is now.
    pub fn raise_floor(&mut self, run: &Run) {
        self.floor = self.floor.max(run.budget.stop.floor() - run.elsewhere.upper);
    }

    pub fn lower(&self) -> f64 {
        self.best.as_ref().map_or(IMPOSSIBLE, |best| best.value)
    }

    pub fn bounds(&self) -> Bounds {
        Bounds { lower: self.lower(), upper: self.upper }
    }

    /// What a solution must exceed to be better than the best, beyond doubt from rounding.
    pub fn to_beat(&self) -> f64 {
        match &self.best {
            Some(best) => self.floor.max(best.value + 10.0 * TIE + 1e-13 * best.value.abs()),
            None => self.floor,
        }
    }

    pub fn is_solved(&self) -> bool {
        let is_exact = self.best.as_ref().is_none_or(|best| best.is_exact);
        self.upper <= if is_exact { self.to_beat() } else { self.floor }
    }

    /// Keeps `solution` if it is the best so far.
    pub fn offer(&mut self, solution: Solution) {
        // An exact value wins a tie with a partial sum.
        let rival = match &self.best {
            Some(best) if solution.is_exact && !best.is_exact => 2.0 * best.value - self.to_beat(),
            Some(best) if !solution.is_exact && best.is_exact => self.to_beat(),
            _ => self.lower(),
        };
        if solution.value > rival {
            self.best = Some(solution);
        }
    }

    pub fn tighten(&mut self, upper: f64) {
        self.upper = self.upper.min(upper);
    }
}

pub(super) struct Part {
    pub standing: Standing,
    work: Work,
}

enum Work {
    /// To be reduced, with only some states kept.
    Unreduced(Box<Open>, Restriction),
    Open(Box<Open>),
    Split(Split),
    /// Solved, or stuck for lack of memory.
    Ended,
}

struct Split {
    variable_count: usize,
    constant: f64,
    trail: Trail,
    /// With the numbers that their variables have here.
    children: Vec<(Vec<usize>, Part)>,
}

impl Part {
    pub fn whole(problem: Problem, run: &Run) -> Self {
        let standing = Standing::of(&problem);
        let open = Open::new(problem, run);
        Self { standing, work: Work::Unreduced(Box::new(open), Restriction::default()) }
    }

    pub fn solve(&mut self, run: &mut Run) -> Limited<()> {
        while !self.has_ended() {
            self.advance(run)?;
        }
        if self.standing.is_solved() { Ok(()) } else { Err(Halt::MemoryLimit) }
    }

    /// Works on `open` with only some states kept, for one round and then until it has spent
    /// `effort`. Offers what it finds to `standing`, and returns whether it solved what was kept.
    pub fn dive(
        open: Open,
        restriction: Restriction,
        effort: u64,
        standing: &mut Standing,
        run: &mut Run,
    ) -> Limited<bool> {
        let mut part =
            Self { standing: standing.clone(), work: Work::Unreduced(Box::new(open), restriction) };
        let outer = run.elsewhere;
        // Its upper bounds say nothing of the whole.
        run.elsewhere.upper = f64::INFINITY;
        let end = run.budget.work() + effort;
        let mut rounds = || {
            part.advance(run)?;
            loop {
                part.advance(run)?;
                if part.has_ended() || run.budget.work() >= end {
                    return Ok(part.standing.is_solved());
                }
            }
        };
        let solved = rounds();
        run.elsewhere = outer;
        part.standing.best.into_iter().for_each(|best| standing.offer(best));
        solved
    }

    fn has_ended(&self) -> bool {
        matches!(self.work, Work::Ended)
    }

    /// Gives each open part one round.
    fn advance(&mut self, run: &mut Run) -> Limited<()> {
        self.standing.raise_floor(run);
        self.work = match std::mem::replace(&mut self.work, Work::Ended) {
            _ if self.standing.is_solved() => Work::Ended,
            Work::Unreduced(open, restriction) => {
                let reduce = |run: &mut Run| Split::new(*open, &restriction, &self.standing, run);
                Work::Split(run.timed(|stats| &mut stats.presolve_seconds, reduce)?)
            }
            Work::Open(mut open) => match open.round(&mut self.standing, run) {
                Ok(Some(restriction)) => Work::Unreduced(open, restriction),
                Ok(None) => Work::Open(open),
                Err(Halt::MemoryLimit) => Work::Ended,
                Err(halt) => return Err(halt),
            },
            Work::Split(mut split) => {
                let advanced = split.advance(run);
                split.update(&mut self.standing);
                advanced?;
                let is_over = split.children.iter().all(|(_, child)| child.has_ended());
                if is_over { Work::Ended } else { Work::Split(split) }
            }
            Work::Ended => Work::Ended,
        };
        run.report(self.standing.bounds())
    }
}

impl Split {
    fn new(
        mut open: Open,
        restriction: &Restriction,
        standing: &Standing,
        run: &mut Run,
    ) -> Limited<Self> {
        let variable_count = open.problem.variable_count();
        let mut reducer = Reducer::new(std::mem::take(&mut open.problem), standing.assignment());
        restriction.0.iter().for_each(|(variable, kept)| reducer.restrict(*variable, kept));
        if run.options.presolve {
            reducer.run(run.rules(), &mut run.budget)?;
        }
        let (problem, trail, followed) = reducer.finish();
        let constant = problem.constant;
        let pieces = match run.options.presolve && run.options.is_automatic() {
            _ if constant == IMPOSSIBLE => Vec::new(),
            true => presolve::split(problem),
            false => vec![presolve::compact(problem)],
        };
        let child = |piece: presolve::Piece| {
            let hint = standing.best.as_ref().map(|_| piece.project(&followed));
            let standing = Standing::of(&piece.problem);
            let open = open.continued(piece.problem, &piece.variables, variable_count, hint);
            (piece.variables, Part { standing, work: Work::Open(Box::new(open)) })
        };
        Ok(Self {
            variable_count,
            constant,
            trail,
            children: pieces.into_iter().map(child).collect(),
        })
    }

    fn advance(&mut self, run: &mut Run) -> Limited<()> {
        let outer = run.elsewhere;
        let mut later = vec![Bounds::exactly(self.constant)];
        for (_, child) in self.children.iter().skip(1).rev() {
            later.push(later[later.len() - 1] + child.standing.bounds());
        }
        let mut earlier = outer;
        for ((_, child), &later) in self.children.iter_mut().zip(later.iter().rev()) {
            run.elsewhere = earlier + later;
            child.advance(run)?;
            earlier = earlier + child.standing.bounds();
        }
        run.elsewhere = outer;
        Ok(())
    }

    /// Puts the children's bounds and solutions together.
    fn update(&self, standing: &mut Standing) {
        let children =
            || self.children.iter().map(|(variables, child)| (variables, &child.standing));
        let total =
            children().fold(Bounds::exactly(self.constant), |sum, (_, child)| sum + child.bounds());
        if total.lower > IMPOSSIBLE {
            let mut solution = Solution {
                assignment: vec![0; self.variable_count],
                value: total.lower,
                is_exact: true,
            };
            for (variables, best) in
                children().filter_map(|(variables, child)| Some((variables, child.best.as_ref()?)))
            {
                presolve::embed(variables, &best.assignment, &mut solution.assignment);
                solution.is_exact &= best.is_exact;
            }
            self.trail.lift(&mut solution.assignment);
            standing.offer(solution);
        }
        let all_solved = children().all(|(_, child)| child.is_solved());
        standing.tighten(if all_solved { total.lower } else { total.upper });
    }
}
