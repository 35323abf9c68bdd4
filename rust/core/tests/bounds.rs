//! The heuristic never falls below the true value.

#[expect(dead_code, reason = "each test file uses a part")]
mod common;

use common::{Case, seeds};
use margmap::Problem;
use margmap::bound::{Capacity, MiniBuckets, Pace, Partition, Stored, Tuning};
use margmap::limits::{Budget, Memory, Stop};
use margmap::structure::{Graph, Order};
use margmap::table::offset;
use rand::RngExt;
use rand::rngs::SmallRng;

/// A bound of random size after a random number of passes, with true maxima.
fn random_bound(
    problem: &Problem,
    order: &Order,
    random: &mut SmallRng,
    budget: &mut Budget,
) -> MiniBuckets {
    let capacity = match random.random() {
        true => Capacity::Variables(random.random_range(1..5)),
        false => Capacity::Entries(random.random_range(1..30)),
    };
    let partition = Partition::new(problem, order, capacity, budget).unwrap();
    let mut bound = MiniBuckets::new(problem, partition, budget).unwrap();
    bound.forward(Tuning::MATCH, None, budget).unwrap();
    let (mut outside, mut pace) =
        (bound.outside(budget).unwrap(), Pace::new(&bound, budget).unwrap());
    for _ in 0..random.random_range(0..6) {
        let temperature = random.random_range(0.1..2.0);
        bound.backward(&mut outside, temperature, budget).unwrap();
        let tuning = Tuning { temperature, shift_step: 1.0, weight_step: 1.0 };
        bound.descend(tuning, &outside, &mut pace, budget).unwrap();
    }
    bound.sharpen(budget).unwrap();
    bound
}

#[test]
fn no_assignment_exceeds_the_bound_of_any_of_its_prefixes_or_states() {
    let stop = Stop::never();
    let mut loose = 0;
    for (seed, mut random) in seeds(1000) {
        let mut case = Case::random(&mut random, 9);
        case.evidence.observed.clear();
        let budget = &mut Budget::new(&stop, Memory::new(None));
        let problem = Problem::new(&case.model, &case.query, &case.evidence);
        let states = &problem.states;
        let order =
            Order::new(case.random_order(&mut random), &Graph::new(&problem), states, budget)
                .unwrap();
        let bound = random_bound(&problem, &order, &mut random, budget);
        let regrets = bound.regrets(&mut bound.outside(budget).unwrap(), budget).unwrap();
        let values = case.enumerate();
        loose += usize::from(values.iter().all(|value| bound.bound() > value + 1e-6));

        for (mut index, &value) in values.iter().enumerate().filter(|(_, value)| value.is_finite())
        {
            let mut assignment = vec![0; states.len()];
            for &variable in case.query.iter().rev() {
                (index, assignment[variable]) =
                    (index / states[variable], index % states[variable]);
            }
            let entry = |table: &Stored| {
                bound.values()[table.range.start + offset(&table.scope, &assignment, states)]
            };
            let mut estimate = bound.bound();
            assert!(value <= estimate + 1e-9, "seed {seed}");
            for &variable in order.variables.iter().rev().take(case.query.len()) {
                estimate += bound.incoming(variable).map(entry).sum::<f64>();
                estimate -= bound.outgoing(variable).iter().map(entry).sum::<f64>();
                assert!(value <= estimate + 1e-9, "seed {seed}: {value} is above {estimate}");
                let regret = regrets[variable][assignment[variable]];
                assert!(value <= bound.bound() - regret + 1e-9, "seed {seed}");
            }
        }
    }
    assert!(loose > 200, "only {loose} bounds were not exact");
}
