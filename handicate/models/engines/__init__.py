"""The ways to run a model, behind one interface: `engine` defines it, and `choose` picks among them."""
