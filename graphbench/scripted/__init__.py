"""An agent with a fixed policy and no language model."""
