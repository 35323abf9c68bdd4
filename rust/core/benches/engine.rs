//! The table kernel, the heuristic, the cache and each search, on a seeded lattice.

use std::hint::black_box;

use criterion::{Criterion, Throughput};
use margmap::bound::{Capacity, MiniBuckets, Pace, Partition, Tuning};
use margmap::limits::{Budget, Memory, Stop};
use margmap::search::{Cache, Entry};
use margmap::solve::{Algorithm, Options, marginal_map};
use margmap::structure::{Graph, Order};
use margmap::table::Grid;
use margmap::{Evidence, Factor, Model, Problem};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

/// A square lattice of binary variables, and a random half of them.
fn lattice(side: usize) -> (Model, Vec<usize>) {
    let mut random = SmallRng::seed_from_u64(0);
    let right =
        (0..side * side).filter(|cell| cell % side + 1 < side).map(|cell| vec![cell, cell + 1]);
    let down = (0..side * (side - 1)).map(|cell| vec![cell, cell + side]);
    let factor = |scope| Factor {
        scope,
        values: (0..4).map(|_| random.random_range(-2.0..2.0f64).exp()).collect(),
    };
    let model = Model::new(vec![2; side * side], right.chain(down).map(factor).collect()).unwrap();
    (model, (0..side * side).filter(|_| random.random()).collect())
}

fn kernel(criterion: &mut Criterion, budget: &mut Budget) {
    let mut group = criterion.benchmark_group("kernel");
    for (states, count) in [(2, 5), (2, 16), (5, 7), (40, 3)] {
        let (sizes, kept) = (vec![states; count], Vec::from_iter(1..count));
        let grid = Grid::new(Some(0), &kept, &sizes);
        // Three tables, each of which lacks another of the kept variables.
        let map = |lacked| grid.map(&Vec::from_iter((0..count).filter(|&v| v != lacked)), &sizes);
        let maps = [1, count / 2, count - 1].map(map);
        let values = Vec::from_iter((0..grid.kept_entries()).map(|entry| (entry as f64).sin()));
        let terms = maps.each_ref().map(|map| (map, &values[..]));
        let mut output = values.clone();
        let target = [(&maps[1], 0..output.len())];
        group.throughput(Throughput::Elements((states * output.len()) as u64));
        for (name, weight) in [("max", 0.0), ("sum", 0.5)] {
            group.bench_function(format!("eliminate {name} {states}^{count}"), |bencher| {
                bencher.iter(|| grid.eliminate(&terms, weight, &mut output, budget))
            });
            group.bench_function(format!("marginalise {name} {states}^{count}"), |bencher| {
                bencher
                    .iter(|| grid.marginalise(&terms, weight, &target, &mut output, None, budget))
            });
        }
    }
}

fn heuristic(criterion: &mut Criterion, budget: &mut Budget) {
    let (model, query) = lattice(16);
    let problem = Problem::new(&model, &query, &Evidence::default());
    let graph = Graph::new(&problem);
    let find = |budget: &mut Budget| {
        Order::find(&graph, &problem.states, &problem.maximised, 0, 0, budget)
    };
    let order = find(budget).unwrap();
    let mut group = criterion.benchmark_group("heuristic");
    group.bench_function("min-fill", |bencher| bencher.iter(|| find(budget)));
    for ibound in [8, 14] {
        let build = |budget: &mut Budget| {
            let partition = Partition::new(&problem, &order, Capacity::Variables(ibound), budget)?;
            let mut bound = MiniBuckets::new(&problem, partition, budget)?;
            bound.forward(Tuning::MATCH, None, budget).map(|_| bound)
        };
        group.bench_function(format!("wmb-mm {ibound}"), |bencher| bencher.iter(|| build(budget)));
        let mut bound = build(budget).unwrap();
        let (mut outside, mut pace) =
            (bound.outside(budget).unwrap(), Pace::new(&bound, budget).unwrap());
        let tuning = Tuning { temperature: 0.5, shift_step: 1.0, weight_step: 1.0 };
        group.bench_function(format!("both passes {ibound}"), |bencher| {
            bencher.iter(|| {
                bound.backward(&mut outside, tuning.temperature, budget)?;
                bound.descend(tuning, &outside, &mut pace, budget)
            })
        });
    }
}

fn cache(criterion: &mut Criterion, budget: &mut Budget) {
    let mut random = SmallRng::seed_from_u64(0);
    let keys: Vec<u128> = (0..1 << 18).map(|_| random.random()).collect();
    let fill = |budget: &mut Budget| {
        let mut cache = Cache::new(None, budget).unwrap();
        keys.iter()
            .try_for_each(|&key| cache.put(key, Entry::solved(-1.0, 0), 100, budget))
            .unwrap();
        cache
    };
    let mut group = criterion.benchmark_group("cache");
    group.throughput(Throughput::Elements(keys.len() as u64));
    group.bench_function("fill", |bencher| bencher.iter(|| fill(budget)));
    let cache = fill(budget);
    for (name, flip) in [("hit", 0), ("miss", u128::MAX)] {
        group.bench_function(name, |bencher| {
            bencher.iter(|| keys.iter().filter_map(|&key| cache.get(black_box(key ^ flip))).count())
        });
    }
}

fn search(criterion: &mut Criterion) {
    use Algorithm::{Aobb, Aobf, Astar, Auto, Bbbtd, Bbbti, Rbfaoo};
    let mut group = criterion.benchmark_group("search");
    let and_or = [Aobb, Aobf, Rbfaoo].map(|algorithm| (algorithm, 11, Some(7)));
    let or = [Astar, Bbbti, Bbbtd].map(|algorithm| (algorithm, 8, Some(8)));
    for (algorithm, side, ibound) in and_or.into_iter().chain(or).chain([(Auto, 16, None)]) {
        let (model, query) = lattice(side);
        let options = Options {
            algorithm,
            ibound,
            presolve: algorithm == Auto,
            threads: Some(1),
            ..Options::default()
        };
        group.bench_function(format!("{algorithm} {side}x{side}"), |bencher| {
            bencher.iter(|| {
                marginal_map(
                    &model,
                    &query,
                    &Evidence::default(),
                    &options,
                    &Stop::never(),
                    &|_| (),
                )
            })
        });
    }
}

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    let stop = Stop::never();
    let budget = &mut Budget::new(&stop, Memory::new(None));
    kernel(&mut criterion, budget);
    heuristic(&mut criterion, budget);
    cache(&mut criterion, budget);
    search(&mut criterion);
    criterion.final_summary();
}
