"""Regression of shares on covariates, where plots are alike by place, block, space and time."""
