//! Maximum-weight decomposable graphs, and bounded-treewidth structure learning.
