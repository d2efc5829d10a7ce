//! Rules, cards and the journal, in SQLite.
