//! Problems as JSON.

use std::io::{self, BufReader, Read};

use margmap::limits::Stop;
use margmap::{Error, Result, require};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Problem, Skeleton};

/// The fields of a file. Any others are passed over.
#[derive(Deserialize, Serialize)]
#[serde(expecting = "an object with n, k, edges and weights")]
struct Instance {
    n: usize,
    k: usize,
    edges: Vec<(usize, usize)>,
    /// `(u, v, S, w)` for each edge of interest u-v due to separator S.
    weights: Vec<(usize, usize, SmallVec<[usize; 2]>, f64)>,
}

impl Problem {
    /// Reads and checks an object with the fields `n`, `k`, `edges` and `weights`.
    pub fn from_json(text: &str, stop: &Stop) -> Result<Self> {
        let Instance { n, k, edges, weights } =
            serde_json::from_reader(BufReader::new(Stoppable(text.as_bytes(), stop)))
                .map_err(|error| Error::Invalid(error.to_string()))?;
        let mut problem = Self::new(Skeleton::new(n, k, &edges)?, weights.len());
        for (index, (u, v, members, weight)) in weights.into_iter().enumerate() {
            require!(index % 4096 > 0 || stop.check().is_ok(), "reading was stopped");
            problem.insert(problem.skeleton().candidate(u, v, &members)?, weight)?;
        }
        Ok(problem)
    }

    /// The text that [`Self::from_json`] reads.
    pub fn to_json(&self) -> String {
        let skeleton = self.skeleton();
        let weights = self
            .weights()
            .into_iter()
            .map(|(edge, weight)| (edge.u, edge.v, skeleton.members(edge).into(), weight));
        let (edges, weights) = (skeleton.graph().edges().collect(), weights.collect());
        let instance = Instance { n: skeleton.n(), k: skeleton.k(), edges, weights };
        serde_json::to_string(&instance).expect("numbers can be written")
    }
}

struct Stoppable<'a>(&'a [u8], &'a Stop<'a>);

impl Read for Stoppable<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.check().map_err(|_| io::Error::other("reading was stopped"))?;
        self.0.read(buffer)
    }
}
