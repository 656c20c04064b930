//! What the browser preview shows.
