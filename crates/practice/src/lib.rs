//! A small practice site and a scripted model, for the demo and the tests.
