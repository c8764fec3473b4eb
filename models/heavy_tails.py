"""A few players are far from average, and are shrunk less than a normal prior would."""

import bayesrapm as br

model = br.RidgeRAPM(penalty="learn", priors={"rating": br.Prior("StudentT", nu=4)})
