//! Models too large to enumerate: extreme values, great depth, wide sums, and solvers that agree.

#[expect(dead_code, reason = "each test file uses a part")]
mod common;

use common::seeds;
use margmap::limits::Stop;
use margmap::solve::{Algorithm, Options, Outcome, Status, Technique, marginal_map};
use margmap::{Evidence, Factor, Model};
use rand::RngExt;
use rand::rngs::SmallRng;

const AND_OR: [Algorithm; 3] = [Algorithm::Aobb, Algorithm::Aobf, Algorithm::Rbfaoo];

fn solve(model: &Model, query: &[usize], options: &Options) -> Outcome {
    marginal_map(model, query, &Evidence::default(), options, &Stop::never(), &|_| ()).unwrap()
}

fn as_in_the_paper(algorithm: Algorithm, ibound: usize) -> Options {
    Options { algorithm, ibound: Some(ibound), presolve: false, ..Options::default() }
}

/// Each variable agrees with the next with this weight, and otherwise has half of it.
fn chain(length: usize, weight: f64) -> Model {
    let link = |first| Factor {
        scope: vec![first, first + 1],
        values: vec![weight, weight / 2.0, weight / 2.0, weight],
    };
    Model::new(vec![2; length], (0..length - 1).map(link).collect()).unwrap()
}

/// A square lattice with random couplings, of which the share `zeros` forbids one joint state.
fn lattice(side: usize, zeros: f64, random: &mut SmallRng) -> Model {
    let right =
        (0..side * side).filter(|cell| cell % side + 1 < side).map(|cell| vec![cell, cell + 1]);
    let down = (0..side * (side - 1)).map(|cell| vec![cell, cell + side]);
    let factor = |scope| {
        let mut values: Vec<f64> =
            (0..4).map(|_| random.random_range(-1.5..1.5f64).exp()).collect();
        // The state of all zeros stays possible.
        values[random.random_range(1..4)] *= f64::from(!random.random_bool(zeros));
        Factor { scope, values }
    };
    Model::new(vec![2; side * side], right.chain(down).map(factor).collect()).unwrap()
}

#[test]
fn values_far_beyond_the_range_of_a_float_are_exact() {
    for weight in [30f64.exp(), (-100f64).exp()] {
        // Between two query variables that agree lies one summed variable.
        let (model, query) = (chain(101, weight), Vec::from_iter((0..101).step_by(2)));
        let expected = 50.0 * (2.0 * weight.ln() + 1.25f64.ln());
        for options in AND_OR
            .map(|algorithm| as_in_the_paper(algorithm, 3))
            .into_iter()
            .chain([Options::default()])
        {
            assert!((solve(&model, &query, &options).log_value.unwrap() - expected).abs() < 1e-8);
        }
    }
}

#[test]
fn a_chain_of_100_000_variables_does_not_overflow_the_stack() {
    let (model, query) = (chain(100_000, 1.0), Vec::from_iter(0..100_000));
    let order = Some(query.clone());
    // A plain chain needs no search even at an i-bound of 1.
    let braided =
        Model::new(vec![2; 100_000], [model.factors(), &skips(100_000)].concat()).unwrap();
    for algorithm in AND_OR {
        let options = Options { order: order.clone(), ..as_in_the_paper(algorithm, 1) };
        assert!(solve(&braided, &query, &options).log_value.unwrap().abs() < 1e-6);
    }
    let total = solve(&model, &[], &Options::default()).log_value.unwrap();
    assert!((total - (2f64.ln() + 99_999.0 * 1.5f64.ln())).abs() < 1e-6);
}

/// Tables that join each variable to the next but one, and favour state 0.
fn skips(length: usize) -> Vec<Factor> {
    (0..length - 2)
        .map(|first| Factor { scope: vec![first, first + 2], values: vec![1.0, 0.5, 0.5, 0.5] })
        .collect()
}

#[test]
fn solvers_agree_on_mid_sized_models() {
    for (seed, mut random) in seeds(30) {
        let model = lattice(random.random_range(5..=7), random.random_range(0.0..0.5), &mut random);
        let share = random.random_range(0.1..0.9);
        let query: Vec<usize> =
            (0..model.cardinalities().len()).filter(|_| random.random_bool(share)).collect();
        let mut small = Options { without: vec![Technique::JoinTree], ..Options::default() };
        small.strategy.first_entries = 8;
        (small.strategy.exact_entries, small.strategy.exact_passes) = (0.0, 1.0);
        let named =
            [Algorithm::Astar, Algorithm::Bbbti, Algorithm::Bbbtd].into_iter().chain(AND_OR);
        let expected = solve(&model, &query, &Options::default()).log_value.unwrap();
        for options in named.map(|algorithm| as_in_the_paper(algorithm, 8)).chain([small]) {
            let outcome = solve(&model, &query, &options);
            assert_eq!(outcome.status, Status::Optimal);
            assert!(
                (outcome.log_value.unwrap() - expected).abs() < 1e-8,
                "seed {seed}, {options:?}"
            );
        }
    }
}

#[test]
fn a_sum_that_is_too_wide_gets_an_assignment_and_both_bounds() {
    let (_, mut random) = seeds(1).next().unwrap();
    let (model, query) = (lattice(60, 0.1, &mut random), [0, 1000, 2000]);
    let options = Options { gap: 3000.0, memory_limit: Some(64 << 20), ..Options::default() };
    let outcome = solve(&model, &query, &options);
    assert_eq!((outcome.status, outcome.log_value), (Status::GapLimit, None));
    assert_eq!(outcome.assignment.unwrap().len(), query.len());
    assert!(outcome.lower_bound.is_finite() && outcome.lower_bound < outcome.upper_bound);
}
