//! Chromium over a pipe: observe, act, settle and label requests.
