"""The PyMC engine. No other folder imports PyMC.

`builder` writes a state space as a PyMC model, in the coordinates of `bases`, and `observe` adds
its likelihood. `density` compiles that model, `nuts` samples it, and `diagnostics` checks it.
`quadratic`, `predictor` and `loops` are the fast operations in which a gradient spends its time.
"""
