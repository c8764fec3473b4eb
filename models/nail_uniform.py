"""Prior-centred ridge: every player is pulled equally hard toward a forward prior mean.

This is the frozen baseline against which per-player precision is judged.
"""

import bayesrapm as br

model = br.NailRAPM(precision="uniform")
