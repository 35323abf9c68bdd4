//! The exact programme, greedy and windows, against enumeration.

use std::collections::BTreeMap;

use margmap::limits::{Memory, Stop};
use margmap::solve::Status;
use margmap_decomposable::{Candidate, Chordal, Extension, Method, Problem, Skeleton};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

/// A random problem whose vertices join one of the first `reach` cliques: few make hubs.
fn random_problem(n: usize, k: usize, reach: usize, seed: u64) -> Problem {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut names = Vec::from_iter(0..n);
    names.shuffle(&mut random);
    let mut cliques = vec![names[..k].to_vec()];
    for &vertex in &names[k..] {
        let mut clique = cliques[random.random_range(0..cliques.len().min(reach))].clone();
        clique[random.random_range(0..k)] = vertex;
        cliques.push(clique);
    }
    let edges =
        cliques.iter().flat_map(|c| (0..k).flat_map(move |i| (0..i).map(move |j| (c[i], c[j]))));
    let skeleton = Skeleton::new(n, k, &Vec::from_iter(edges)).unwrap();
    Problem::from_fn(&skeleton, n.max(2), |_| Ok(random.random_range(-100..=100).into())).unwrap()
}

fn solve(problem: &Problem, max_length: usize, method: Method) -> Extension {
    problem.solve(max_length, method, &Memory::new(None), &Stop::never()).unwrap()
}

/// Tries every set of short enough pairs, and weighs each decomposable result by its cliques.
fn enumerate(problem: &Problem, max_length: usize) -> f64 {
    let skeleton = problem.skeleton();
    let (mut lengths, mut weights) = (BTreeMap::new(), BTreeMap::new());
    for edge @ Candidate { u, v, separator } in skeleton.candidates(usize::MAX) {
        *lengths.entry((u, v)).or_insert(1) += 1;
        let mut clique = [&skeleton.separators()[separator].vertices[..], &[u, v]].concat();
        clique.sort_unstable();
        weights.insert(clique, problem.weight(edge).unwrap());
    }
    lengths.retain(|_, length| *length <= max_length);
    let weigh = |chosen: u32| {
        let added = lengths.keys().zip(0..).filter(|(_, i)| chosen >> i & 1 == 1).map(|(e, _)| *e);
        let graph = Chordal::new(skeleton.n(), skeleton.graph().edges().chain(added)).ok()?;
        let grown = graph.cliques().into_iter().filter(|clique| clique.len() > skeleton.k());
        grown.map(|clique| weights.get(&clique)).sum::<Option<f64>>()
    };
    let few = |chosen: &u32| chosen.count_ones() as usize <= skeleton.n() - skeleton.k();
    (0..1 << lengths.len()).filter(few).filter_map(weigh).fold(0.0, f64::max)
}

#[test]
fn the_programme_finds_what_enumeration_does_and_greedy_stays_between_the_bounds() {
    for seed in 0..300 {
        let k = 1 + seed as usize % 5;
        let problem = random_problem(k + seed as usize / 5 % 6, k, 1 + seed as usize % 7, seed);
        for max_length in [2, 3, 4, 99] {
            let optimum = enumerate(&problem, max_length);
            let exact = solve(&problem, max_length, Method::Programme);
            assert_eq!((exact.weight, exact.status), (optimum, Some(Status::Optimal)), "{seed}");
            let greedy = solve(&problem, max_length, Method::Greedy);
            assert!(greedy.weight <= optimum && optimum <= greedy.upper_bound, "{seed}");
        }
    }
}

#[test]
fn windows_improve_on_greedy_and_never_pass_the_optimum() {
    let (mut greedy_loss, mut windows_loss) = (0.0, 0.0);
    for seed in 0..12 {
        let problem = random_problem(22, 2 + seed as usize % 4, 99, seed);
        let [greedy, windows, exact] = [Method::Greedy, Method::Within(0.0), Method::Programme]
            .map(|method| solve(&problem, [4, 99, 99][seed as usize % 3], method).weight);
        assert!(greedy <= windows && windows <= exact, "{seed}");
        greedy_loss += exact - greedy;
        windows_loss += exact - windows;
    }
    assert!(windows_loss < 0.2 * greedy_loss);
}

#[test]
fn a_hub_beyond_the_programme_still_gets_an_answer() {
    let problem = random_problem(70, 2, 2, 0);
    let exact = solve(&problem, 99, Method::Programme);
    assert_eq!(exact.status, Some(Status::MemoryLimit));
    let windows = solve(&problem, 99, Method::Within(1.0));
    assert!(exact.weight <= windows.weight && windows.weight <= exact.upper_bound);
}

#[test]
fn no_time_at_all_gives_greedy_and_its_bound() {
    let problem = random_problem(40, 2, 99, 1);
    let stop = Stop::after(Some(0.0)).unwrap();
    let cut = problem.solve(99, Method::Programme, &Memory::new(None), &stop).unwrap();
    let greedy = solve(&problem, 99, Method::Greedy);
    assert_eq!(cut, Extension { status: Some(Status::TimeLimit), method: "dp", ..greedy });
}
