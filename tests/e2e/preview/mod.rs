//! The browser preview, in Chromium.
