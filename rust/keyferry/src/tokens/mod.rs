//! StarCraft II clip names.
