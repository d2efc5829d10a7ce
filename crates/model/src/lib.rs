//! Model providers and the conversation with them.
