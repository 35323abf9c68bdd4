//! Every way of solving agrees with enumeration.

mod common;

use common::{Case, seeds};
use margmap::limits::Stop;
use margmap::solve::{Algorithm, Heuristic, Options, Status};
use rand::RngExt;
use rand::seq::IndexedRandom;

#[test]
fn and_or_searches_find_the_optimum_with_any_order_bound_cache_and_overestimation() {
    let mut searched = 0;
    for (seed, mut random) in seeds(1500) {
        let case = Case::random(&mut random, 12);
        let values = case.enumerate();
        for algorithm in [Algorithm::Aobb, Algorithm::Aobf, Algorithm::Rbfaoo, Algorithm::Auto] {
            let options = Options {
                algorithm,
                heuristic: *[None, Some(Heuristic::WmbMm), Some(Heuristic::WmbJg)]
                    .choose(&mut random)
                    .unwrap(),
                ibound: *[None, Some(1), Some(2), Some(2), Some(3), Some(4)]
                    .choose(&mut random)
                    .unwrap(),
                optimise_weights: random.random(),
                order: random.random_bool(0.5).then(|| case.random_order(&mut random)),
                presolve: random.random_bool(0.3),
                cache_limit: *[None, Some(0), Some(128), Some(1000)].choose(&mut random).unwrap(),
                overestimation: *[0.0, 0.1, 1.0, 10.0].choose(&mut random).unwrap(),
                seed,
                ..Options::default()
            };
            let result = case.solve(&options, &Stop::after(Some(3.0)).unwrap());
            case.check(&result, &values, &format!("seed {seed}, {options:?}"));
            if let Ok(outcome) = result {
                assert_eq!(outcome.status, Status::Optimal, "seed {seed}");
                searched += usize::from(outcome.stats.or_nodes > 3);
            }
        }
    }
    assert!(searched > 500, "only {searched} runs needed search");
}
