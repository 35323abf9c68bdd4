//! Reading and writing model, query, evidence and result files.
