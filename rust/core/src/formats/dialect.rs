//! The orders in which programs write the entries of a conditional table.

use strum::{Display, EnumString, VariantNames};

use super::scanner::Fault;
use crate::Factor;

/// Whose order of table entries a UAI or XDSL file follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Dialect {
    /// Told from the file, which is refused if that is in doubt.
    #[default]
    Auto,
    /// The format's own: the child changes fastest, then the last parent.
    Standard,
    /// In pgmpy's UAI files the first variable of a scope changes fastest.
    Pgmpy,
    /// In pyAgrum's files the child changes fastest, then the first parent.
    Pyagrum,
}

impl Dialect {
    /// The fault of a file that shows a `sign` of `writer` and no proof.
    pub(super) fn doubt(sign: &str, writer: &str) -> Fault {
        let option = writer.to_lowercase();
        Fault::whole(format!(
            "{sign}, as in files from {writer}, which orders tables its own way; pass \
             dialect=\"{option}\" (--dialect {option}) if {writer} wrote it, or \"standard\" if not"
        ))
    }

    /// The values of `factor`, which are in this dialect's order, in the standard one.
    pub(super) fn standard_values(self, factor: &Factor, cardinalities: &[usize]) -> Vec<f64> {
        let mut fastest_first: Vec<usize> = (0..factor.scope.len()).collect();
        match self {
            Self::Auto | Self::Standard => fastest_first.reverse(),
            Self::Pgmpy => {}
            Self::Pyagrum => fastest_first.rotate_right(factor.scope.len().min(1)),
        }
        reorder(factor, cardinalities, &fastest_first)
    }
}

/// The values of `factor` with its last variable fastest, given how its axes are stored now.
fn reorder(factor: &Factor, cardinalities: &[usize], fastest_first: &[usize]) -> Vec<f64> {
    let states = |axis: usize| cardinalities[factor.scope[axis]];
    let mut strides = vec![0; factor.scope.len()];
    let mut stride = 1;
    for &axis in fastest_first {
        strides[axis] = stride;
        stride *= states(axis);
    }
    let mut offsets = vec![0];
    for (axis, stride) in strides.into_iter().enumerate().filter(|&(axis, _)| states(axis) > 1) {
        let extend = |offset| (0..states(axis)).map(move |state| offset + state * stride);
        offsets = offsets.into_iter().flat_map(extend).collect();
    }
    offsets.into_iter().map(|offset| factor.values[offset]).collect()
}
