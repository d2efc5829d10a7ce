//! Tasks, tools and cards.
