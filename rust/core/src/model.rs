//! A discrete graphical model as its author wrote it, and evidence about it.

use crate::{Error, Result, require};

/// A non-negative function of some variables.
#[derive(Clone, Debug, PartialEq)]
pub struct Factor {
    /// Distinct variables, in any order.
    pub scope: Vec<usize>,
    /// One value a joint state. The last variable of the scope changes fastest.
    pub values: Vec<f64>,
}

impl Factor {
    /// Says what is wrong with this factor in a model with these cardinalities, if anything.
    pub fn check(&self, cardinalities: &[usize]) -> Result<()> {
        let mut entries = 1usize;
        for &variable in &self.scope {
            check_variable(variable, cardinalities)?;
            entries = entries.saturating_mul(cardinalities[variable]);
        }
        if let Some(variable) = first_repeat(&self.scope) {
            return Err(Error::Invalid(format!("variable {variable} is in the scope twice")));
        }
        require!(
            entries == self.values.len(),
            "the scope has {entries} joint states but the table has {} entries",
            self.values.len()
        );
        match self.values.iter().position(|value| !(0.0..f64::INFINITY).contains(value)) {
            Some(entry) => Err(Error::Invalid(format!(
                "entry {entry} is {}; entries must be finite and not negative",
                self.values[entry]
            ))),
            None => Ok(()),
        }
    }
}

/// A product of factors over variables numbered from 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    cardinalities: Vec<usize>,
    factors: Vec<Factor>,
}

impl Model {
    /// The most states that one variable may have.
    pub const MAX_STATES: usize = 1 << 20;

    /// Checks the cardinalities and every factor.
    pub fn new(cardinalities: Vec<usize>, factors: Vec<Factor>) -> Result<Self> {
        for (variable, states) in cardinalities.iter().enumerate() {
            require!(
                (1..=Self::MAX_STATES).contains(states),
                "variable {variable} has {states} states; it needs from 1 to {}",
                Self::MAX_STATES
            );
        }
        for (index, factor) in factors.iter().enumerate() {
            factor
                .check(&cardinalities)
                .map_err(|cause| Error::Invalid(format!("factor {index}: {cause}")))?;
        }
        Ok(Self { cardinalities, factors })
    }

    /// The number of states of each variable.
    pub fn cardinalities(&self) -> &[usize] {
        &self.cardinalities
    }

    /// The factors, as given.
    pub fn factors(&self) -> &[Factor] {
        &self.factors
    }

    /// The cardinalities and the factors.
    pub fn into_parts(self) -> (Vec<usize>, Vec<Factor>) {
        (self.cardinalities, self.factors)
    }

    /// Checks that `variables` exist and are distinct. `role` names the list in the message.
    pub fn check_variables(&self, variables: &[usize], role: &str) -> Result<()> {
        for &variable in variables {
            check_variable(variable, &self.cardinalities)
                .map_err(|cause| Error::Invalid(format!("{role}: {cause}")))?;
        }
        match first_repeat(variables) {
            Some(variable) => {
                Err(Error::Invalid(format!("{role}: variable {variable} is listed twice")))
            }
            None => Ok(()),
        }
    }
}

/// What is known about some variables.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evidence {
    /// Variables with the state in which each was observed.
    pub observed: Vec<(usize, usize)>,
    /// Further factors that multiply the model, such as the likelihood of a noisy reading.
    pub likelihoods: Vec<Factor>,
}

impl Evidence {
    /// Hard evidence alone.
    pub fn observed(observed: Vec<(usize, usize)>) -> Self {
        Self { observed, likelihoods: Vec::new() }
    }

    /// Checks the variables, states and likelihoods against `model`.
    pub fn check(&self, model: &Model) -> Result<()> {
        let variables: Vec<usize> = self.observed.iter().map(|&(variable, _)| variable).collect();
        model.check_variables(&variables, "evidence")?;
        for &(variable, state) in &self.observed {
            let states = model.cardinalities[variable];
            require!(
                state < states,
                "evidence: variable {variable} has states 0 to {}, not {state}",
                states - 1
            );
        }
        self.likelihoods.iter().try_for_each(|factor| {
            factor
                .check(&model.cardinalities)
                .map_err(|cause| Error::Invalid(format!("likelihood evidence: {cause}")))
        })
    }
}

fn check_variable(variable: usize, cardinalities: &[usize]) -> Result<()> {
    require!(
        variable < cardinalities.len(),
        "variable {variable} is out of range: the model has {} variables, numbered from 0",
        cardinalities.len()
    );
    Ok(())
}

fn first_repeat(variables: &[usize]) -> Option<usize> {
    let mut sorted = variables.to_vec();
    sorted.sort_unstable();
    sorted.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
}
