//! The exact dynamic programme for the heaviest extension.
//!
//! A *face* is a set of k vertices that holds a separator. Taking a face out of the graph leaves
//! components: the children of its separators, the side of the root, and, if the face is not a
//! clique, one *middle* between its non-adjacent vertices. A *state* is a face, taken as complete,
//! with some of those components other than the root's, and its value is the best weight in them.
//!
//! A state's components fall into *pieces* that the extension connects. A piece begins with one
//! *step*, which takes a vertex from it and shares the rest out among other faces. Pieces are
//! solved from the smallest up, and each that beats all its own partitions is added to the states
//! of its face like an item to a knapsack.

use std::iter::successors;

use margmap::limits::{Budget, Buffer, Halt, Limited, Reservation};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::skeleton::{Candidate, Skeleton};

/// A set of the components of a face.
type Mask = u32;

const MAX_COMPONENTS: usize = 25;
/// A step's faces each hold a component of one of its first two.
type States = [u32; 2 * MAX_COMPONENTS];

/// The children of one separator, as a run of bits in a face's masks.
#[derive(Clone, Copy)]
struct Group {
    separator: usize,
    shift: u8,
    /// The children that do not hold the face's other vertex, unshifted.
    whole: Mask,
}

#[derive(Default)]
struct Face {
    groups: SmallVec<[Group; 2]>,
    /// The number of vertices behind each bit.
    sizes: SmallVec<[u32; 8]>,
    all: Mask,
    /// The bit of the child that the face reaches into, if any of it is left as the middle.
    middle: Mask,
    /// Where its states begin among all values.
    start: u32,
    steps: Vec<Step>,
}

impl Face {
    fn group(&self, separator: usize) -> Group {
        *self.groups.iter().find(|group| group.separator == separator).expect("it is in the face")
    }
}

/// Children of a separator that lies in two faces of a step.
#[derive(Clone, Copy)]
struct Share {
    children: Mask,
    /// Each face's place in the step, and the separator's shift there.
    sides: [(u8, u8); 2],
}

/// One way to begin the pieces whose `tested` bits are `required`.
struct Step {
    tested: Mask,
    required: Mask,
    /// The index of the edge that the step adds.
    edge: Option<u32>,
    /// Each receiving face's state before any share. The step's own face has place 0 and is not
    /// listed.
    states: SmallVec<[u32; 4]>,
    /// First the shares that the piece hands on, then those that may go to either side.
    shares: SmallVec<[Share; 3]>,
    /// The number of children that may go to either side.
    free_bits: u32,
}

/// The faces and steps of one problem, ready to be costed or solved.
pub struct Programme {
    faces: Vec<Face>,
    /// The first clique of the graph, unless it is the only one.
    root: Option<usize>,
    state_count: u32,
    vertex_count: usize,
    _steps: Reservation,
}

/// The faces and steps found so far.
struct Layout<'a> {
    skeleton: &'a Skeleton,
    faces: Vec<Face>,
    face_indices: FxHashMap<(usize, usize), usize>,
    state_count: u32,
}

impl Layout<'_> {
    /// The index of the face made of a separator and a vertex.
    fn face(&mut self, separator: usize, vertex: usize) -> Limited<usize> {
        if let Some(&index) = self.face_indices.get(&(separator, vertex)) {
            return Ok(index);
        }
        let mut face = Face { start: self.state_count, ..Face::default() };
        let mut reached = None;
        for (separator, outside) in
            self.skeleton.exchanges(separator, vertex).chain([(separator, vertex)])
        {
            let children = &self.skeleton.separators()[separator].heads[1..];
            let shift = face.sizes.len();
            if shift + children.len() > MAX_COMPONENTS {
                return Err(Halt::MemoryLimit);
            }
            face.sizes.extend(children.iter().map(|&head| self.skeleton.size_below(head) as u32));
            let mut whole = (1 << children.len()) - 1;
            if let Some(child) = self.skeleton.component(separator, outside).checked_sub(1) {
                whole ^= 1 << child;
                reached = Some((shift + child, shift..face.sizes.len()));
            }
            face.all |= whole << shift;
            face.groups.push(Group { separator, shift: shift as u8, whole });
            self.face_indices.insert((separator, outside), self.faces.len());
        }
        if let Some((bit, siblings)) = reached {
            // The other separators' children lie inside the child that the face reaches into.
            let inner = face.sizes.iter().sum::<u32>() - face.sizes[siblings].iter().sum::<u32>();
            face.sizes[bit] -= 1 + inner;
            face.middle = Mask::from(face.sizes[bit] > 0) << bit;
            face.all |= face.middle;
        }
        self.state_count = face.start.checked_add(face.all + 1).ok_or(Halt::MemoryLimit)?;
        self.faces.push(face);
        Ok(self.faces.len() - 1)
    }

    /// Adds a step to each face of an edge's clique from which the clique leads away from the root.
    fn add_clique_steps(
        &mut self,
        Candidate { u, v, separator }: Candidate,
        edge: u32,
    ) -> Limited<()> {
        let mut faces: SmallVec<[usize; 8]> =
            smallvec![self.face(separator, u)?, self.face(separator, v)?];
        // Every separator in the clique lies in two of its faces, one of them among the first two.
        let mut joints: SmallVec<[_; 8]> = smallvec![(separator, [0, 1])];
        for (place, other_end) in [(0, v), (1, u)] {
            for group in 0..self.faces[faces[place]].groups.len() {
                let joint = self.faces[faces[place]].groups[group].separator;
                if joint != separator {
                    let face = self.face(joint, other_end)?;
                    if !faces.contains(&face) {
                        faces.push(face);
                    }
                    joints.push((joint, [place, faces.iter().take_while(|&&f| f != face).count()]));
                }
            }
        }
        for (own, &index) in faces.iter().enumerate() {
            let face = &self.faces[index];
            let required = match own {
                0 | 1 => {
                    let component = self.skeleton.component(separator, [v, u][own]);
                    (1 << component >> 1) << face.group(separator).shift
                }
                _ => face.middle,
            };
            if required == 0 {
                continue;
            }
            let renumber = |place| if place == own { 0 } else { place + usize::from(place < own) };
            let mut shares =
                SmallVec::<[Share; 3]>::from_iter(joints.iter().map(|&(joint, places)| {
                    let [a, b] = places.map(|place| self.faces[faces[place]].group(joint));
                    let [first, second] = places.map(|place| renumber(place) as u8);
                    let (first, second) = ((first, a.shift), (second, b.shift));
                    Share {
                        children: a.whole & b.whole,
                        sides: [first.min(second), first.max(second)],
                    }
                }));
            shares.retain(|share| share.children != 0);
            shares
                .sort_unstable_by_key(|share| (share.sides[0].0 != 0, share.children.count_ones()));
            let free = shares.iter().filter(|share| share.sides[0].0 != 0);
            let free_bits = free.map(|share| share.children.count_ones()).sum();
            if free_bits as usize > MAX_COMPONENTS {
                return Err(Halt::MemoryLimit);
            }
            let states = (0..faces.len()).filter(|&place| place != own).map(|place| {
                let face = &self.faces[faces[place]];
                face.start + if place < 2 { face.middle } else { 0 }
            });
            let (tested, edge, states) = (required | face.middle, Some(edge), states.collect());
            self.faces[index].steps.push(Step {
                tested,
                required,
                edge,
                states,
                shares,
                free_bits,
            });
        }
        Ok(())
    }

    /// Adds the steps that add no edge: children of one separator move to the first one's clique.
    fn add_empty_steps(&mut self, index: usize) -> Limited<()> {
        for group in self.faces[index].groups.clone() {
            for child in bits(group.whole) {
                let head = self.skeleton.separators()[group.separator].heads[child + 1];
                let clique = self.face(group.separator, head)?;
                let (clique, there) =
                    (&self.faces[clique], self.faces[clique].group(group.separator));
                let children = group.whole & (!1 << child);
                let step = Step {
                    tested: !(children << group.shift),
                    required: 1 << child << group.shift,
                    edge: None,
                    free_bits: 0,
                    states: smallvec![clique.start + (clique.all ^ there.whole << there.shift)],
                    shares: smallvec![Share {
                        children,
                        sides: [(0, group.shift), (1, there.shift)]
                    }],
                };
                self.faces[index].steps.push(step);
            }
        }
        Ok(())
    }
}

impl Programme {
    /// Lays out the programme for all edges of interest up to some length.
    pub fn new(
        skeleton: &Skeleton,
        candidates: &[Candidate],
        budget: &mut Budget,
    ) -> Limited<Self> {
        let _steps = budget.memory.reserve(candidates.len() * 2 * size_of::<Step>())?;
        let (faces, face_indices, state_count) = Default::default();
        let mut layout = Layout { skeleton, faces, face_indices, state_count };
        for (&edge, index) in candidates.iter().zip(0..) {
            layout.add_clique_steps(edge, index)?;
            budget.spend(75 * skeleton.k())?;
        }
        for face in 0..layout.faces.len() {
            layout.add_empty_steps(face)?;
            budget.spend(300)?;
        }
        let first = skeleton.clique(skeleton.graph().order()[0]);
        let root = skeleton.separators().iter().zip(0..).find_map(|(separator, index)| {
            let in_first = separator.vertices.iter().all(|vertex| first.contains(vertex));
            in_first.then(|| layout.face_indices[&(index, separator.heads[0])])
        });
        let Layout { faces, state_count, .. } = layout;
        Ok(Self { faces, root, state_count, vertex_count: skeleton.n(), _steps })
    }

    /// About how long it takes even to lay out the programme for this many edges of interest.
    pub fn least_seconds(candidates: usize) -> f64 {
        3e-7 * candidates as f64
    }

    /// About how long solving takes. The figure is the same on every machine.
    pub fn seconds(&self) -> f64 {
        let of_face = |face: &Face| {
            let pieces = |step: &Step| 1usize << (face.all & !step.tested).count_ones();
            let steps: usize = face.steps.iter().map(|step| pieces(step) * step.work()).sum();
            let components = face.all.count_ones();
            (steps + ((26 + face.steps.len()) << components)) as f64
                + 0.1 * 3f64.powi(components as i32)
        };
        // Values that outgrow the processor's caches are slower to read.
        let unit = if self.state_count < 1 << 19 { 1e-9 } else { 2e-9 };
        unit * self.faces.iter().map(of_face).sum::<f64>()
    }

    /// The indices of the edges of a heaviest extension, given each edge's weight.
    pub fn solve(&self, weights: &[f64], budget: &mut Budget) -> Limited<Vec<usize>> {
        let Some(root) = self.root.map(|root| &self.faces[root]) else { return Ok(Vec::new()) };
        let values = self.values(weights, budget)?;
        let mut added = Vec::new();
        let mut scratch = [0; 2 * MAX_COMPONENTS];
        let mut pending = vec![root.start + root.all];
        while let Some(state) = pending.pop() {
            let face = &self.faces[self.faces.partition_point(|face| face.start <= state) - 1];
            let mask = state - face.start;
            let mut best = (f64::NEG_INFINITY, None, Vec::new());
            for part in subsets(mask & mask.wrapping_sub(1)).filter(|&part| part != 0) {
                let halves = [face.start + part, state - part];
                if total(&values, &halves) > best.0 {
                    best = (total(&values, &halves), None, halves.to_vec());
                }
            }
            for step in face.steps.iter().rev().filter(|step| mask & step.tested == step.required) {
                let (states, free) = step.hand_on(mask, &mut scratch);
                let value = step.weight(weights) + best_total(free, states, &values);
                if value > best.0 {
                    settle(free, states, &values);
                    best = (value, step.edge, states.to_vec());
                }
                budget.spend(20 + (2 << step.free_bits))?;
            }
            added.extend(best.1.map(|edge| edge as usize));
            pending.extend(best.2);
            budget.spend(100 + (4 << mask.count_ones()))?;
        }
        Ok(added)
    }

    fn values(&self, weights: &[f64], budget: &mut Budget) -> Limited<Buffer<f64>> {
        let mut buffer = budget.memory.zeroed::<f64>(self.state_count as usize)?;
        let values = &mut *buffer;
        let _pieces = budget.memory.reserve(values.len() * 2 * size_of::<(u32, Mask)>())?;
        let mut by_size = vec![Vec::new(); self.vertex_count];
        for (face, index) in self.faces.iter().zip(0u32..) {
            for piece in subsets(face.all).filter(|&piece| piece != 0) {
                values[(face.start + piece) as usize] = f64::NEG_INFINITY;
                let size: u32 = bits(piece).map(|bit| face.sizes[bit]).sum();
                by_size[size as usize].push((index, piece));
                budget.spend(16)?;
            }
        }
        let mut scratch = [0; 2 * MAX_COMPONENTS];
        for (index, piece) in by_size.into_iter().flatten() {
            let face = &self.faces[index as usize];
            let mut best = f64::NEG_INFINITY;
            for step in face.steps.iter().filter(|step| piece & step.tested == step.required) {
                let (states, free) = step.hand_on(piece, &mut scratch);
                best = larger(best, step.weight(weights) + best_total(free, states, values));
                budget.spend(step.work())?;
            }
            let table = &mut values[face.start as usize..=(face.start + face.all) as usize];
            if best > table[piece as usize] {
                for rest in subsets(face.all ^ piece) {
                    let both = (rest | piece) as usize;
                    table[both] = larger(table[both], best + table[rest as usize]);
                }
                budget.spend(1 << (face.all ^ piece).count_ones())?;
            }
            budget.spend(10 + face.steps.len())?;
        }
        Ok(buffer)
    }
}

impl Step {
    fn weight(&self, weights: &[f64]) -> f64 {
        self.edge.map_or(0.0, |edge| weights[edge as usize])
    }

    /// About how many nanoseconds it takes to try the step on one piece.
    fn work(&self) -> usize {
        12 + (1 << self.free_bits) / 2
    }

    /// The receiving faces' states once they have their parts of `piece`, and the shares left.
    #[inline]
    fn hand_on<'a>(&self, piece: Mask, scratch: &'a mut States) -> (&'a mut [u32], &[Share]) {
        let states = &mut scratch[..self.states.len()];
        // A call to copy so few would cost more than the step.
        match self.states[..] {
            [a, b] => states.copy_from_slice(&[a, b]),
            _ => states.copy_from_slice(&self.states),
        }
        let mut shares = &self.shares[..];
        while let [Share { children, sides: [(0, from), (place, to)] }, rest @ ..] = shares {
            states[usize::from(place - 1)] += (piece >> from & children) << to;
            shares = rest;
        }
        (states, shares)
    }
}

impl Share {
    /// Calls `then` while the first side has `part` of the children and the second has the others.
    fn given<T>(self, part: Mask, states: &mut [u32], then: impl FnOnce(&mut [u32]) -> T) -> T {
        let gifts = self.gifts(part);
        gifts.iter().for_each(|&(place, gift)| states[place] += gift);
        let result = then(states);
        gifts.iter().for_each(|&(place, gift)| states[place] -= gift);
        result
    }

    /// For each side, the index of its state and what is added to it.
    fn gifts(self, part: Mask) -> [(usize, u32); 2] {
        let [(a, a_shift), (b, b_shift)] = self.sides;
        [
            (usize::from(a - 1), part << a_shift),
            (usize::from(b - 1), (self.children ^ part) << b_shift),
        ]
    }
}

/// The greatest total value of `states` over all ways to divide the `free` shares.
#[inline]
fn best_total(free: &[Share], states: &mut [u32], values: &[f64]) -> f64 {
    match free {
        [] => total(values, states),
        [last] => best_division(*last, states, values),
        [first, rest @ ..] => best_of_several(*first, rest, states, values).0,
    }
}

/// As [`best_total`], with the part of the first share that its first side gets.
fn best_of_several(
    first: Share,
    rest: &[Share],
    states: &mut [u32],
    values: &[f64],
) -> (f64, Mask) {
    let value = |part| (first.given(part, states, |states| best_total(rest, states, values)), part);
    subsets(first.children).map(value).max_by(|a, b| a.0.total_cmp(&b.0)).expect("one is empty")
}

/// As [`best_total`] for one share. Around a hub, nearly all the time goes here.
#[inline]
fn best_division(share: Share, states: &[u32], values: &[f64]) -> f64 {
    let [(a, a_shift), (b, b_shift)] =
        share.sides.map(|(place, shift)| (usize::from(place - 1), shift));
    let others = states.iter().enumerate().filter(|&(place, _)| place != a && place != b);
    let others: f64 = others.map(|(_, &state)| values[state as usize]).sum();
    let (first, second) = (&values[states[a] as usize..], &values[states[b] as usize..]);
    let value = |to_first: Mask, to_second: Mask| {
        first[(to_first << a_shift) as usize] + second[(to_second << b_shift) as usize]
    };
    // Taking each division with its mirror image keeps two maxima in flight.
    let mut best = [f64::NEG_INFINITY; 2];
    for part in subsets(share.children & (share.children - 1)) {
        let other = share.children ^ part;
        best = [larger(best[0], value(part, other)), larger(best[1], value(other, part))];
    }
    others + larger(best[0], best[1])
}

/// Divides the `free` shares among `states` in the way that [`best_total`] values.
fn settle(mut free: &[Share], states: &mut [u32], values: &[f64]) {
    while let [first, rest @ ..] = free {
        let (_, part) = best_of_several(*first, rest, states, values);
        first.gifts(part).iter().for_each(|&(place, gift)| states[place] += gift);
        free = rest;
    }
}

fn total(values: &[f64], states: &[u32]) -> f64 {
    states.iter().map(|&state| values[state as usize]).sum()
}

/// Unlike `f64::max`, this is one instruction.
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

fn subsets(mask: Mask) -> impl Iterator<Item = Mask> {
    successors(Some(mask), move |subset| Some(subset.checked_sub(1)? & mask))
}

pub fn bits(mask: Mask) -> impl Iterator<Item = usize> {
    let rests = successors(Some(mask), |rest| Some(rest & rest.checked_sub(1)?));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}
