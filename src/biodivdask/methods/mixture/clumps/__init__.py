"""Communities from clumps: one sampler for counts, presence and amounts.

Plot p holds Poisson(N[p] sum_k theta[p,k] phi[k,s]) clumps of species s. Given the clumps this is
plain LDA, and a way of observing says how they become the data.
"""
