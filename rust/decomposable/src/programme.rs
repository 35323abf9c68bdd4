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

const MAX_COMPONENTS: usize = 28;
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
            shares.sort_unstable_by_key(|share| share.sides[0].0);
            let states = (0..faces.len()).filter(|&place| place != own).map(|place| {
                let face = &self.faces[faces[place]];
                face.start + if place < 2 { face.middle } else { 0 }
            });
            let (tested, edge, states) = (required | face.middle, Some(edge), states.collect());
            self.faces[index].steps.push(Step { tested, required, edge, states, shares });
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
            let of_step = |step: &Step| {
                let free = step.shares.iter().filter(|share| share.sides[0].0 != 0);
                let free: u32 = free.map(|share| share.children.count_ones()).sum();
                f64::from((face.all & !step.tested).count_ones()).exp2()
                    * (8.0 + 2.0 * f64::from(free).exp2())
            };
            0.3 * 3f64.powi(face.all.count_ones() as i32)
                + face.steps.iter().map(of_step).sum::<f64>()
        };
        1e-9 * self.faces.iter().map(of_face).sum::<f64>()
    }

    /// The indices of the edges of a heaviest extension, given each edge's weight.
    pub fn solve(&self, weights: &[f64], budget: &mut Budget) -> Limited<Vec<usize>> {
        let Some(root) = self.root.map(|root| &self.faces[root]) else { return Ok(Vec::new()) };
        let values = self.values(weights, budget)?;
        let mut added = Vec::new();
        let mut pending = vec![root.start + root.all];
        while let Some(state) = pending.pop() {
            let face = &self.faces[self.faces.partition_point(|face| face.start <= state) - 1];
            let mask = state - face.start;
            let mut best = (f64::NEG_INFINITY, None, Vec::new());
            let mut consider = |weight: f64, edge: Option<u32>, states: &[u32]| {
                let value = weight + total(&values, states);
                if value > best.0 {
                    best = (value, edge, states.to_vec());
                }
            };
            for part in subsets(mask & mask.wrapping_sub(1)).filter(|&part| part != 0) {
                consider(0.0, None, &[face.start + part, state - part]);
            }
            for step in face.steps.iter().rev().filter(|step| mask & step.tested == step.required) {
                step.outcomes(mask, &mut [0; 2 * MAX_COMPONENTS], |states| {
                    consider(step.weight(weights), step.edge, states)
                });
            }
            added.extend(best.1.map(|edge| edge as usize));
            pending.extend(best.2);
            budget.spend(100 * face.steps.len() + (4 << mask.count_ones()))?;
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
            let (mut best, mut outcomes) = (f64::NEG_INFINITY, 0);
            for step in face.steps.iter().filter(|step| piece & step.tested == step.required) {
                let weight = step.weight(weights);
                step.outcomes(piece, &mut scratch, |states| {
                    best = larger(best, weight + total(values, states));
                    outcomes += 1;
                });
            }
            let table = &mut values[face.start as usize..=(face.start + face.all) as usize];
            if best > table[piece as usize] {
                for rest in subsets(face.all ^ piece) {
                    let both = (rest | piece) as usize;
                    table[both] = larger(table[both], best + table[rest as usize]);
                    outcomes += 1;
                }
            }
            budget.spend(20 + 2 * outcomes + 4 * face.steps.len())?;
        }
        Ok(buffer)
    }
}

impl Step {
    fn weight(&self, weights: &[f64]) -> f64 {
        self.edge.map_or(0.0, |edge| weights[edge as usize])
    }

    /// Visits the receiving faces' states for each way to share out `piece`.
    #[inline]
    fn outcomes(&self, piece: Mask, scratch: &mut States, mut visit: impl FnMut(&[u32])) {
        let states = &mut scratch[..self.states.len()];
        states.copy_from_slice(&self.states);
        let mut shares = &self.shares[..];
        while let [Share { children, sides: [(0, from), (place, to)] }, rest @ ..] = shares {
            states[usize::from(place - 1)] += (piece >> from & children) << to;
            shares = rest;
        }
        share_out(shares, states, &mut visit);
    }
}

fn share_out(shares: &[Share], states: &mut [u32], visit: &mut impl FnMut(&[u32])) {
    let Some((share, rest)) = shares.split_first() else { return visit(states) };
    let [(a, a_shift), (b, b_shift)] =
        share.sides.map(|(place, shift)| (usize::from(place - 1), shift));
    let before = (states[a], states[b]);
    for part in subsets(share.children) {
        states[a] = before.0 + (part << a_shift);
        states[b] = before.1 + ((share.children ^ part) << b_shift);
        if rest.is_empty() { visit(states) } else { share_out(rest, states, visit) }
    }
    (states[a], states[b]) = before;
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
