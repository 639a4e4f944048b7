"""Best responses from one network that is given the weights. Only `losses` and `training` import JAX."""
