from .fit import fit_twin as fit_twin
