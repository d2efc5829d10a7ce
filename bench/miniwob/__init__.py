"""Scripted solvers for MiniWoB++."""
