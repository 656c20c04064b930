//! Edits that leave every other byte of a file as it was.
