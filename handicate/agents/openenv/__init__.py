"""The OpenEnv protocol, in both directions: others' environments for our policy, and ours for other trainers."""
