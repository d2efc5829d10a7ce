//! The only way out for pages: holds each request and releases it at most once.
