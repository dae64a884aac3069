"""Fitting a run into its device's memory: the models' shapes, the work, the estimate and the plan."""
