"""AgentDojo, replayed through tapfirst as if the agent obeyed every injection. See docs/proof.md."""
