//! Pure functions on bytes: diff, undo merge, line origins, names defined and used.
