"""The PyMC engine. No other folder imports PyMC.

`builder` writes a state space as a PyMC model, in the coordinates of `reparametrize`, and `observe`
adds its likelihood, with the fast products of `ops`. `nuts` samples that model and checks the
draws. `compile` is a faster compiler for it, which reaches inside nutpie and PyTensor.
"""
