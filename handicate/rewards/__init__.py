"""Scorers, their blend, the guards, and the judge with its audit."""
