"""The PyMC engine. No other folder imports PyMC."""
